"""What users say about events, and what follows from that. docs/corrections.md describes it.

- `finding.named_events` looks events up, and `records.mark` and `records.fix` make a Correction of one.
- `store.Corrections` keeps them, on a `folder_shelf.FolderShelf` or a `redis_shelf.RedisShelf`.
- `thresholds.suggest_thresholds`, `thresholds.apply_thresholds` and `export.training_posts` use them.
"""
