import traceback
from pathlib import Path

import pytest

from tidings.config.addresses import redis_location
from tidings.config.settings import Settings, SettingsError, load_settings

pytestmark = pytest.mark.usefixtures("workdir")

DOCS = Path(__file__).parents[2] / "docs" / "settings.md"


def test_a_flag_beats_a_variable_which_beats_the_file_which_beats_the_default(monkeypatch):
    assert load_settings().batch_size == 256
    Path("tidings.toml").write_text("batch_size = 3")
    assert load_settings().batch_size == 3
    monkeypatch.setenv("TIDINGS_BATCH_SIZE", "2")
    assert load_settings(batch_size=None).batch_size == 2
    assert load_settings(batch_size=1).batch_size == 1


def test_a_flag_can_switch_off_what_a_variable_switched_on(monkeypatch):
    monkeypatch.setenv("TIDINGS_ALL_TYPES", "true")
    assert load_settings().all_types
    assert not load_settings(all_types=False).all_types


def test_the_file_is_named_by_a_flag_or_a_variable(monkeypatch):
    Path("a.toml").write_text("threads = 1")
    Path("b.toml").write_text("threads = 2", "utf-8-sig")
    monkeypatch.setenv("TIDINGS_CONFIG", "a.toml")
    assert load_settings().threads == 1
    assert load_settings(Path("b.toml")).threads == 2


def test_a_list_in_a_variable_has_one_value_a_line(monkeypatch):
    monkeypatch.setenv("TIDINGS_RULE", '"masks, gowns" lang:en\nschool closed')
    assert load_settings().rule == ('"masks, gowns" lang:en', "school closed")


def test_empty_and_unrelated_variables_are_ignored(monkeypatch):
    monkeypatch.setenv("TIDINGS_THREADS", "")
    monkeypatch.setenv("TIDINGS_SOMETHING_ELSE", "1")
    assert load_settings().threads is None


def test_an_error_names_each_value_and_where_it_came_from(monkeypatch):
    Path("tidings.toml").write_text("batch_size = 0")
    monkeypatch.setenv("TIDINGS_DEVICE", "tpu")
    with pytest.raises(SettingsError) as error:
        load_settings(threshold=float("nan"))
    for part in ("batch_size in tidings.toml is 0", "TIDINGS_DEVICE is 'tpu'", "--threshold is nan"):
        assert part in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [("treshold = 1", "nearest: threshold"), ("threads =", "not TOML"), (None, "No such")],
)
def test_a_bad_file_is_refused(content, message):
    if content:
        Path("mine.toml").write_text(content)
    with pytest.raises(SettingsError, match=message):
        load_settings(Path("mine.toml"))


@pytest.mark.parametrize(
    "url",
    [
        "http://:hunter2@host",
        "redis://:hunter2/x@host",
        "redis://:12?hunter2@host",
        "hunter2",
        "redis://[hunter2",
    ],
)
def test_a_bad_redis_url_is_not_quoted(url):
    with pytest.raises(SettingsError, match="--redis is not usable") as error:
        load_settings(redis=url)
    assert "hunter2" not in "".join(traceback.format_exception(error.value, limit=0))


def test_secrets_stay_out_of_sight():
    url = "rediss://ann:hunter2@host:6380/1?password=hunter2"
    assert "hunter2" not in repr(load_settings(redis=url, kafka_password="hunter2", x_bearer_token="hunter2"))
    assert redis_location(url) == "rediss://host:6380/1"


def test_every_setting_has_a_flag_and_is_documented(real_cli):
    commands = (["run"], ["infer"], ["sink", "parquet"])
    help_text = "".join(real_cli(*command, "--help").out for command in commands)
    for name in Settings.model_fields:
        assert f"--{name.replace('_', '-')}" in help_text
        assert f"| `{name}` |" in DOCS.read_text("utf-8")
