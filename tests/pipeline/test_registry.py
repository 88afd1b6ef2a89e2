from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tidings.pipeline.registry import Registry


def test_each_change_is_a_version_that_can_be_looked_up(tmp_path):
    with closing(Registry(tmp_path, ["A"])) as registry:
        assert registry.add(["A", "B"]) == ["B"]
        assert registry.remove(["A", "C"]) == ["A"]
        assert registry.add(["A"]) == ["A"]
        assert registry.add(["A"]) == registry.remove(["C"]) == []
        assert registry.version() == 4
        assert [registry.types(version) for version in (1, 2, 3, 4)] == [{"A"}, {"A", "B"}, {"B"}, {"A", "B"}]


def test_an_emptied_registry_is_not_filled_again(tmp_path):
    with closing(Registry(tmp_path, ["A"])) as registry:
        registry.remove(["A"])
    with closing(Registry(tmp_path, ["A"])) as registry:
        assert registry.types(registry.version()) == set()


def test_concurrent_edits_of_a_new_registry_all_count(tmp_path):
    def add(name):
        with closing(Registry(tmp_path, ["A"])) as registry:
            return registry.add([name])

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(add, "BCDEFGHI")) == [[name] for name in "BCDEFGHI"]
    with closing(Registry(tmp_path, [])) as registry:
        assert (registry.version(), registry.types(9)) == (9, set("ABCDEFGHI"))
