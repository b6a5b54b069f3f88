import pytest

from namelore.harvest.crawl.robots import Robots

PAGE = "http://127.0.0.1/a"


@pytest.mark.parametrize(
    ("group", "user_agent", "applies"),
    [
        ("NameLore", "namelore", True),
        ("namelore/1.0 # ours", "namelore", True),
        ("name", "namelore", False),
        ("name*", "namelore", False),
        ("lore", "namelore", False),
        ("namelore-images", "namelore", False),
        ("own", "namelore", False),
        ("", "namelore", False),
        ("newsbot", "NewsBot/2.1 (+http://127.0.0.1/about)", True),
        ("about", "NewsBot/2.1 (+http://127.0.0.1/about)", False),
        ("newsbot", "Mozilla/5.0 (compatible; newsbot)", True),
        ("compatible", "Mozilla/5.0 (compatible; newsbot/2.1)", False),
    ],
)
def test_a_group_applies_only_if_it_names_the_whole_product_token(group, user_agent, applies):
    text = f"User-agent: *\nDisallow: /\n\nuser-agent: {group}\nAllow: /\nCrawl-delay: 3\n"
    rules = Robots(text.encode(), user_agent)
    assert (rules.allows(PAGE), rules.delay) == (applies, 3 * applies)


def test_groups_for_the_same_crawler_are_combined():
    text = "User-agent: namelore\nDisallow: /a\nUser-agent: x\nUser-agent: NAMELORE/2\nDisallow: /b"
    rules = Robots(text.encode(), "namelore")
    assert [rules.allows(f"http://127.0.0.1/{path}") for path in "abc"] == [False, False, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_rules_hold_however_the_file_was_saved(encoding, end):
    assert not Robots(f"User-agent: *{end}Disallow: /a{end}".encode(encoding), "namelore").allows(PAGE)
