"""Which of the servers' indexes are removed from the cache."""

import os
import time

from graphbench.harness.treatments.indexes import LOCK, note_use, prune


def test_an_index_goes_when_it_is_replaced_orphaned_or_old_but_never_while_in_use(tmp_path):
    def index(name, days, round_path=tmp_path, user=tmp_path / "ended"):
        (entry := tmp_path / "servers" / name).mkdir(parents=True)
        note_use(entry, str(round_path), user)
        os.utime(entry / LOCK, (time.time() - days * 86400,) * 2)
        return entry

    (gone := tmp_path / "v9").mkdir()
    index("s-a-replaced", 3), index("s-a-running", 4, user=tmp_path), index("s-a-second", 2)
    index("s-b-other", 20), index("s-c-old", 31), index("s-d-orphan", 1, gone)
    gone.rmdir()
    prune(index("s-a-new", 0), keep=2)
    assert sorted(os.listdir(tmp_path / "servers")) == ["s-a-new", "s-a-running", "s-a-second", "s-b-other"]
