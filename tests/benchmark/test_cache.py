import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tscbench.benchmark.cache import ArrayCache
from tscbench.benchmark.worker.protocol import PrecomputedArray
from tscbench.utils.dependencies import Dependency

KEYS = [f"{index:064x}" for index in range(6)]
ARRAY_MIB = 0.08  # of each array from `make_array`, rounded up


def make_array(value, dependencies=frozenset()):
    return PrecomputedArray(np.full((100, 100), float(value)), 1.5, 2.5, dependencies)


def test_load_array_with_corrupt_file_is_a_miss(tmp_path):
    cache = ArrayCache(tmp_path, max_mib=1)
    cache.save_array(KEYS[0], make_array(7))
    assert cache.load_array(KEYS[0]).seconds == 1.5
    (path,) = tmp_path.iterdir()
    content = path.read_bytes()
    for corrupt in (b"", content[:-100], content[:5000] + b"?" + content[5001:]):
        path.write_bytes(corrupt)
        assert cache.load_array(KEYS[0]) is None


def test_load_array_with_changed_dependency_is_a_miss(tmp_path):
    ArrayCache(tmp_path, 1).save_array(KEYS[0], make_array(7, frozenset([Dependency("m", "m.py", "old")])))
    assert ArrayCache(tmp_path, 1, lambda dependency: dependency.version == "old").load_array(KEYS[0])
    assert not ArrayCache(tmp_path, 1, lambda dependency: dependency.version == "new").load_array(KEYS[0])


def test_save_array_beyond_the_limit_evicts_only_the_least_recently_used(tmp_path):
    cache = ArrayCache(tmp_path, 2 * ARRAY_MIB)
    np.savez(tmp_path / "mine.npz", X=np.zeros(10**5))
    for index, key in enumerate(KEYS[:2]):
        cache.save_array(key, make_array(index))
        os.utime(tmp_path / f"{key}.npz", (index, index))
    cache.load_array(KEYS[0])
    cache.save_array(KEYS[2], make_array(2))
    assert {path.stem for path in tmp_path.iterdir()} == {"mine", KEYS[0], KEYS[2]}


def test_concurrent_caches_in_one_directory_never_return_a_wrong_array(tmp_path):
    def count_hits(seed):
        cache, hit_count = ArrayCache(tmp_path, 3 * ARRAY_MIB), 0
        for index in np.random.default_rng(seed).integers(len(KEYS), size=60):
            if array := cache.load_array(KEYS[index]):
                np.testing.assert_array_equal(array.values, make_array(index).values)
                hit_count += 1
            else:
                cache.save_array(KEYS[index], make_array(index))
        return hit_count

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(count_hits, range(4))) > 0
