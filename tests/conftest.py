"""The extended tier: tests that are too slow for each change."""

import re

import pytest

# Besides the tests that are marked: the slow cases of tests whose other cases always run.
EXTENDED_CASES = re.compile("|".join([
    r"test_an_apply_cut_short_at_any_call.*\[(chmod|unlinkat|renameat-|write-signal|mkdirat)",
    r"test_no_work_is_lost_nothing_removed_returns.*-[123]\]",
    r"test_after_apply_the_trees_are_equal_round_after_round.*-[12]\]",
    r"test_unreadable_and_very_deep_directories.*command1\]",
    r"test_a_gibibyte_each_way.*\[1\.1\]",
    r"test_a_damaged_authority_is_made_anew\[(zeros|cut)",
    r"(conformance|microvm/test_machine).*\[root(-microvm)?\]",
    r"test_(a_missing_command_is_named|the_limit_on_time_holds|dns_and_limits|a_run_takes_commands"
    r"|a_run_reads_and_adds|the_tools_of_serve|a_kept_image_goes_on).*\[microvm\]"]))


def pytest_addoption(parser):
    parser.addoption("--extended", action="store_true", help="run the slowest tests too")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    skip = pytest.mark.skip(reason="too slow for each change: ./dev test --extended")
    for item in items:
        if EXTENDED_CASES.search(item.nodeid):
            item.add_marker("extended")
        if item.get_closest_marker("extended") and not config.getoption("extended"):
            item.add_marker(skip)
