import pytest

import ionsight
from backend.protocols.library import library_protocol


def test_csv_counts_sweeps_from_zero_and_time_from_each_start(cli, tmp_path):
    assert cli("convert", "pr3", "-o", tmp_path / "p.csv", "--dt", 1000).exit_code == 0
    lines = (tmp_path / "p.csv").read_text().splitlines()
    assert lines[:3] == ["sweep,time_ms,voltage_mV", "0,0.0,-80.0", "0,1000.0,-60.0"]
    assert lines[10:12] == ["1,0.0,-80.0", "1,1000.0,-40.0"]
    assert len(lines) == 1 + 7 * 9


def test_a_chain_of_formats_keeps_the_staircase(cli, tmp_path):
    source = "staircase"
    for name in ("a.csv.gz", "b.EPH", "c.atf", "d.txt", "e.json"):
        assert cli("convert", source, "-o", tmp_path / name, "--dt", 2).exit_code == 0
        source = tmp_path / name
    expected = library_protocol("staircase").families[0].segments
    assert ionsight.load_protocol(source).families[0].segments == expected


def test_an_inexact_export_writes_nothing_until_it_is_accepted(cli, tmp_path):
    output = tmp_path / "p.mmt"
    refused = cli("convert", "staircase", "-o", output)
    assert refused.exit_code == 2
    assert all(part in refused.stderr for part in ("only steps", "0.25 mV", "--approximate"))
    assert not output.exists()
    assert "0.25 mV" in cli("convert", "staircase", "-o", output, "--approximate").stderr
    assert output.read_text().startswith("[[protocol]]")


def test_a_question_names_its_option_or_its_keyword(cli, tmp_path):
    table, output = tmp_path / "steps.csv", tmp_path / "p.json"
    table.write_text("duration,voltage\n2,-80\n")
    asked = cli("convert", table, "-o", output)
    assert asked.exit_code == 2
    assert "--time-unit ms or --time-unit s" in asked.stderr
    with pytest.raises(ionsight.InputError, match="Set time_unit to 'ms' or 's'"):
        ionsight.convert(table, output)
    assert cli("convert", table, "-o", output, "--time-unit", "s").exit_code == 0
    assert ionsight.load_protocol(output) == ionsight.load_protocol(table, time_unit="s")


def test_rig_limits_are_shown(cli, tmp_path):
    shown = cli("convert", "staircase", "-o", tmp_path / "p.json", "--rig", "clampex10").stderr
    assert "Epochs: 32 of 10" in shown


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [("pr9", "p.csv", "no protocol called 'pr9'"), ("pr1", "p.xls", "picks no format")],
)
def test_bad_input_exits_2(cli, tmp_path, source, output, cause):
    result = cli("convert", source, "-o", tmp_path / output)
    assert result.exit_code == 2
    assert cause in result.stderr
