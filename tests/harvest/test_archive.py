import errno
import io
import re
from pathlib import Path

import pytest

from namelore import NameloreError
from namelore.harvest.crawl.archive import open_archive
from namelore.harvest.crawl.pages import Article


class FullDisk(io.BytesIO):
    def write(self, data):
        raise OSError(errno.ENOSPC, "No space left on device")


@pytest.mark.parametrize("name", ["news.jsonl", "news.jsonl.gz"])
def test_a_failed_write_names_the_output(tmp_path, monkeypatch, name):
    path = tmp_path / name
    article = Article("1", "https://example.org/a", None, None, None, "The ferry left Oslo at noon.")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", lambda *_: io.BufferedRandom(FullDisk()))
        message = re.escape(f"{path}: cannot be written (No space left on device). Make room")
        with pytest.raises(NameloreError, match=message), open_archive(path) as archive:
            archive.add(article)
    assert archive.count == 0
