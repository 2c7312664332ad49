"""The arithmetic behind the published figures."""

from bench.figures import Table
from bench.stopwatch import Span, Timing


def test_a_deploy_is_split_without_counting_any_moment_twice():
    spans = [
        Span(1, 2, 0, "python main.py"),
        Span(3, 9, 0, "terraform apply"),
        Span(4, 6, 0, "python probe"),
        Span(4.5, 5, 0, "terraform state"),
        Span(5, 7, 0, "python scan"),
    ]
    assert Timing(10, 0, spans).split == {"CLI": 3, "Terraform": 3, "Ours": 4}


def test_a_table_gives_medians_and_leaves_the_unmeasured_empty():
    table = Table("Work")
    for seconds in (1.234, 50, 2.345):
        table.add("ours", {"Seconds": seconds})
    table.add("theirs", {"CPU": 123.4})
    assert str(table).splitlines()[2:] == ["| ours | 2.35 |  |", "| theirs |  | 123 |"]
