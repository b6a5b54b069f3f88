"""The package's names: documented import paths stay, and no class name is used twice."""

import ast
from collections import defaultdict
from pathlib import Path
from pkgutil import resolve_name

import pytest

import namelore

DOCUMENTED = """
    NameloreError audit_lists build_index evaluate guess load mine read_documents suggest train
    write_documents api.guessing.guess api.guessing.train_guesser api.mining.mine bulk.job.Job
    bulk.mining.mine_files bulk.tagging.tag_files crf.model.token_marginals formats.documents.read_documents
    formats.documents.write_documents formats.lists.read_names formats.options.ReadOptions
    harvest.crawl.CrawlSettings harvest.crawl.crawl harvest.mining.Mining harvest.mining.mine
    harvest.wikipedia.WikipediaSettings harvest.wikipedia.wikipedia_names
    harvest.wikipedia.write_wikipedia_names server.app.make_app
"""


@pytest.mark.parametrize("path", DOCUMENTED.split())
def test_an_import_path_from_the_released_docs_works(path):
    module, _, name = f"namelore.{path}".rpartition(".")
    assert callable(resolve_name(f"{module}:{name}"))


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for path in Path(namelore.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ClassDef):
                files[node.name].append(path)
    assert "Tagger" in files
    assert {name: paths for name, paths in files.items() if len(paths) > 1} == {}


def test_every_name_that_the_package_offers_can_be_imported():
    import namelore

    assert [getattr(namelore, name).__name__ for name in namelore.__all__] == namelore.__all__
