"""Deletions and retention. docs/privacy.md says what they promise.

A store that keeps a post's words needs three things:

- `marks.marks_of(post_or_event)`, the digests by which a deletion can name it. Keep them with the words.
- `Deletion.covers(post_or_event)`, for one deletion.
- `memory.Forgotten(events_folder)`, every deletion so far: `covers(post_or_event)`, or `among(marks)`.
"""
