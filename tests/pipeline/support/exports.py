"""One invented post, as each platform and tool writes it."""

import csv
import io
import json
import tarfile
import zipfile
from datetime import UTC, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

TIME = datetime(2020, 3, 25, 14, 30, 5, tzinfo=UTC)
TEXT = "Tarn & Sons donated 5,000 masks\nto the café"
ESCAPED = TEXT.replace("&", "&amp;")
CUT = "RT @mayor_quill: Tarn &amp; Sons don…"
AUTHOR = "wren_okapi"
DID = "did:plc:inventedinventedinvented"


def x_id(time: datetime = TIME, sequence: int = 7) -> str:
    return str((int(time.timestamp() * 1000) - 1288834974657 << 22) + sequence)


ID, ORIGINAL = x_id(), x_id(datetime(2020, 3, 24, tzinfo=UTC))
LINK = f"https://twitter.com/{AUTHOR}/status/{ID}"


def as_lines(*records: object) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def as_csv(*records: dict, separator: str = ",") -> bytes:
    table = io.StringIO(newline="")
    writer = csv.DictWriter(table, list(records[0]), delimiter=separator)
    writer.writeheader()
    writer.writerows(records)
    return table.getvalue().encode()


def as_xlsx(**sheets: list[list]) -> bytes:
    book, file = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def as_parquet(*records: dict) -> bytes:
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(list(records)), file)
    return file.getvalue()


def as_zip(members: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_tar(members: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def jetstream(key: str, time_us: int, operation: str = "create", **record: object) -> dict:
    commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": key}
    if operation != "delete":
        commit["record"] = {"$type": "app.bsky.feed.post", "createdAt": "2020-03-25T14:30:05Z"} | record
    return {"did": DID, "time_us": time_us, "kind": "commit", "commit": commit}


_V1_DATE, _ISO = "Wed Mar 25 14:30:05 +0000 2020", "2020-03-25T14:30:05.000Z"
_V1 = {"id": float(ID), "id_str": ID, "created_at": _V1_DATE, "user": {"screen_name": AUTHOR}, "text": CUT}
_V1_ORIGINAL = {"id_str": ORIGINAL, "text": "Tarn…", "extended_tweet": {"full_text": ESCAPED}}
_V2 = {"id": ID, "created_at": _ISO, "author_id": "41", "text": CUT}
_REFERENCE = {"type": "retweeted", "id": ORIGINAL}
_V2_REPOST = _V2 | {"referenced_tweets": [_REFERENCE]}
_USERS = [{"id": "41", "username": AUTHOR}]
_INCLUDES = {"users": _USERS, "tweets": [{"id": ORIGINAL, "text": "T…", "note_tweet": {"text": ESCAPED}}]}
_FLAT = _V2 | {"author": _USERS[0], "referenced_tweets": [_REFERENCE | {"text": ESCAPED}]}
_TABLE = {"id": ID, "created_at": _ISO, "text": ESCAPED, "username": AUTHOR}
_SCRAPED = {"url": LINK, "date": _ISO, "id": int(ID), "user": {"username": AUTHOR}}
_TWINT = {"id": ID, "conversation_id": ID, "created_at": "2020-03-25 20:00:05 IST", "date": "2020-03-25"}
_TWINT |= {"time": "20:00:05", "timezone": "+0530", "username": AUTHOR, "tweet": ESCAPED, "link": LINK}
_APP = '<a href="https://example.org">An app</a>'

REPOSTS_OF_X = {
    "v1.1 repost": as_lines(_V1 | {"retweeted_status": _V1_ORIGINAL}),
    "v1.1 indented": json.dumps(_V1 | {"retweeted_status": _V1_ORIGINAL}, indent=2).encode(),
    "v2 page": as_lines({"data": [_V2_REPOST], "includes": _INCLUDES, "meta": {"result_count": 1}}),
    "v2 stream": as_lines({"data": _V2_REPOST, "includes": _INCLUDES, "matching_rules": [{"id": "1"}]}),
    "twarc flattened": as_lines(_FLAT),
    "flattened as parquet": as_parquet(_FLAT),
    "twarc-csv": as_csv(
        {"id": ID, "referenced_tweets.retweeted.id": ORIGINAL, "created_at": _ISO, "author.username": AUTHOR}
        | {"text": ESCAPED.replace("\n", "\\n")}
    ),
    "snscrape repost": as_lines(
        _SCRAPED | {"rawContent": CUT, "retweetedTweet": {"id": int(ORIGINAL), "rawContent": ESCAPED}}
    ),
}
POSTS_OF_X = {
    "v1.1 extended": as_lines(_V1 | {"extended_tweet": {"full_text": ESCAPED}, "source": _APP}),
    "v1.1 search": as_lines({"statuses": [_V1 | {"full_text": ESCAPED}], "search_metadata": {}}),
    "v1.1 encoded twice": as_lines(json.dumps(_V1 | {"text": ESCAPED})),
    "v2 long post": as_lines({"data": _V2 | {"note_tweet": {"text": ESCAPED}}, "includes": _INCLUDES}),
    "Hydrator": as_csv(
        {"created_at": _V1_DATE, "id": ID, "retweet_id": "", "source": _APP, "text": ESCAPED}
        | {"tweet_url": LINK, "user_name": "Wren Okapi", "user_screen_name": AUTHOR}
    ),
    "snscrape": as_lines(_SCRAPED | {"content": ESCAPED, "renderedContent": "other"}),
    "twint CSV": as_csv(_TWINT, separator="\t"),
    "twint JSON": as_lines(_TWINT | {"created_at": 1585146605000}),
    "GetOldTweets3": as_csv(
        {"date": "2020-03-25 14:30:05", "username": AUTHOR, "text": ESCAPED, "id": ID, "permalink": LINK}
    ),
    "account archive": b"window.YTD.tweets.part0 = "
    + json.dumps([{"tweet": _V1 | {"full_text": ESCAPED}}], indent=2).encode(),
    "no date": as_csv({"Tweet ID": ID, "Tweet Text": ESCAPED, "User": AUTHOR}),
    "JSON array": json.dumps([_TABLE]).encode(),
    "pandas by column": as_lines({name: {"0": value} for name, value in _TABLE.items()}),
    "pandas by index": as_lines({"0": _TABLE}),
    "pandas split": as_lines({"columns": list(_TABLE), "index": [0], "data": [list(_TABLE.values())]}),
    "parquet": as_parquet(_TABLE | {"id": int(ID), "created_at": TIME}),
    "xlsx": as_xlsx(Posts=[list(_TABLE), [ID, TIME.replace(tzinfo=None), ESCAPED, AUTHOR]]),
}
_STATUS = {"id": "103", "created_at": _ISO, "account": {"acct": AUTHOR}, "language": "en"}
_HTML = "<p>Tarn &amp; Sons <a href='#'>donated</a> 5,000 masks<br>to the café</p>"
OTHERS = {
    "Jetstream": as_lines(jetstream("3k", 1585146605000000, text=TEXT, langs=["en"])),
    "Mastodon": json.dumps([_STATUS | {"content": _HTML}]).encode(),
    "Mastodon boost": as_lines(_STATUS | {"content": "", "reblog": _STATUS | {"id": "9", "content": _HTML}}),
}
