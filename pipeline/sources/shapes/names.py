"""The names that tools give to a post's fields, best first. A dot leads into an object."""

import re

# Where a repost or a long post keeps its whole text. The first that is filled wins over TEXT.
WHOLE_TEXT = (
    "retweeted_status.note_tweet.text",
    "retweeted_status.extended_tweet.full_text",
    "retweeted_status.full_text",
    "retweeted_status.text",
    "retweetedTweet.rawContent",
    "retweetedTweet.content",
    "retweet_text",
    "note_tweet.text",
    "extended_tweet.full_text",
    "full_text",
)
TEXT = (
    *("text", "tweet_text", "full_text", "tweet", "original_tweet", "raw_content", "content"),
    *("tweet_content", "post_text", "status_text", "message", "tweets", "post"),
)
ID = ("id_str", "tweet_id", "status_id", "id", "post_id", "message_id")
DATE = (
    *("created_at", "tweet_created_at", "tweet_created", "datetime", "timestamp", "timestamp_utc", "date"),
    *("tweet_at", "tweet_date", "tweet_time", "created", "created_utc", "created_time", "date_created"),
    *("created_date", "creation_date", "posted_at", "post_date", "published_at", "publish_date"),
    *("published", "timestamp_ms", "time"),
)
AUTHOR = (
    *("author", "author.username", "user.screen_name", "user.username", "screen_name", "username"),
    *("handle", "user", "author_name", "author_id", "user_id", "user.id_str"),
)
LANG = ("lang", "language", "tweet_lang", "tweet_language")
URL = ("tweet_url", "status_url", "permalink", "url", "link")
PLACE = ("place", "place.full_name", "place.fullName", "geo.full_name")
REPOST_OF = (
    *("repost_of", "retweeted_status.id_str", "retweeted_status.id", "retweetedTweet.id"),
    *("referenced_tweets.retweeted.id", "retweet_id", "retweet_status_id"),
)
ORIGINAL_AUTHOR = (
    *("original_author", "retweeted_status.user.screen_name", "retweetedTweet.user.username"),
    *("retweeted_username", "retweet_screen_name"),
)
DETAILS: dict[str, tuple[str, ...]] = {"lang": LANG, "url": URL, "place": PLACE, "repost_of": REPOST_OF}
DETAILS |= {"source": ("source",), "precision": ("time_precision",), "original_author": ORIGINAL_AUTHOR}
# Only X's API, and the tools that read X, write these.
OF_X = (
    *("id_str", "tweet_id", "tweet_url", "retweet_count", "retweets_count", "retweeted_status"),
    *("extended_tweet", "edit_history_tweet_ids", "public_metrics.retweet_count", "__twarc.version"),
)

_NOT_OF_A_NAME = re.compile(r"[\W_]+")
_TEXT_AS_A_WORD = re.compile(r"(?i:[\w.]+[ _.-]text|text_\w+)|\w*[a-z]Text")
_DATE_AS_A_WORD = re.compile(r"(?<![a-z])(?:date|time|timestamp|datetime)(?![a-z])", re.I)


def plain(name: str) -> str:
    """`Tweet ID`, `tweet_id` and `tweetId` are one name."""
    return _NOT_OF_A_NAME.sub("", name.casefold())


def has_text_as_a_word(name: str) -> bool:
    """Such as `clean_text`, but not a title that happens to say "text"."""
    return len(name) < 80 and bool(_TEXT_AS_A_WORD.fullmatch(name))


def has_date_as_a_word(name: str) -> bool:
    return bool(_DATE_AS_A_WORD.search(name)) and not re.search("user|author|zone|precision", name, re.I)
