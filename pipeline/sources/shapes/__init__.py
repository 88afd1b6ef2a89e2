"""From rows to drafts of posts: where each platform and tool keeps the text, the id and the time."""
