import gzip

import numpy as np
import pandas as pd
import pytest

import bayesmove as bm
from bayesmove.reading import table
from bayesmove.reading.read import read

CLEAN = """id,time,x,y
a,2024-03-12 22:00:00,1000.5,0
a,2024-03-12 23:00:00,1003.5,4
a,2024-03-13 00:00:00,1003.5,-2.25
b,2024-03-12 22:00:00,0,0
b,2024-03-12 23:00:00,-1.5,0
"""
LENGTHS = [5, 6.25, 1.5]
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def with_dates(first, second):
    return CLEAN.replace("2024-03-12", first).replace("2024-03-13", second)


SAVED_FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": SEMICOLONS,
    "thousands marks": SEMICOLONS.replace("100", "1.00"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(" ", "T").replace(",", "   "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "bare CR": CLEAN.replace("\n", "\r"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "title": "Elk, winter survey\nYear,2024,,\n\n" + CLEAN,
    "units row": CLEAN.replace("y\n", "y\n,UTC,m,m\n"),
    "empty rows": CLEAN.replace("\nb", "\n\n,,,\nb") + "\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other names": CLEAN.replace("id,time,x,y", "Animal ID,Date_Time,EASTING (m),northing_m"),
    "date and time apart": CLEAN.replace("time", "date,time").replace(" ", ","),
    "minus signs": CLEAN.replace(",-", ",−"),
    "day first": with_dates("12/03/2024", "13/03/2024"),
    "month first": with_dates("3/12/2024", "3/13/2024"),
    "dotted dates": with_dates("12.03.2024", "13.03.2024"),
    "month names": with_dates("12 Mar 2024", "13 Mar 2024"),
    "twelve-hour clock": CLEAN.replace("22:00:00", "10:00 PM")
    .replace("23:00:00", "11:00 PM")
    .replace("00:00:00", "12:00 AM"),
    "a change of offset": CLEAN.replace(":00,", ":00Z,").replace("00:00:00Z", "01:00:00+01:00"),
    "row names": "id time x y\n"
    + "".join(
        f'"{i}" {row.replace(" ", "T").replace(",", " ")}\n'
        for i, row in enumerate(CLEAN.splitlines()[1:], 1)
    ),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_text_as_people_save_it(saved, form):
    tracks = read(saved(SAVED_FORMS[form]))
    assert tracks.steps().lengths == pytest.approx(LENGTHS)
    assert (tracks.interval, tracks.animals, tracks.n_rows) == (3600, ["a", "b"], 5)


def test_other_formats(saved, tmp_path):
    frame = pd.read_csv(saved(CLEAN), parse_dates=["time"])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv.zip")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Fixes", startrow=2, index=False)
    saved(gzip.compress(CLEAN.encode()), "a.csv.gz")
    for source in (frame, frame.set_index(["id", "time"]), *tmp_path.glob("a.*")):
        assert bm.read_tracks(source).steps().lengths == pytest.approx(LENGTHS)


def test_gpx(saved):
    points = "".join(
        f'<trkpt lat="0" lon="{i}"><time>2024-01-01T0{i}:00:00Z</time></trkpt>' for i in range(3)
    )
    tracks = bm.read_tracks(
        saved(f'<gpx version="1.1"><trk><trkseg>{points}</trkseg></trk></gpx>', "a.gpx")
    )
    assert tracks.steps().lengths == pytest.approx([6378137 * np.pi / 180] * 2)


@pytest.mark.parametrize("name", ["a.gpx", "a.xlsx", "a.parquet", "a.csv.gz", "a.zip"])
def test_a_damaged_file_is_named(saved, name):
    with pytest.raises(bm.InputError, match=f"{name} cannot be read"):
        read(saved("not what it claims", name))


def test_several_files_are_an_animal_each(saved):
    files = [saved("0 0 0\n1 3 4\n2 3 5\n", "one.txt"), saved("0 9 9\n1 9 7\n", "two.txt")]
    with pytest.raises(bm.InputError, match="--time 1 --x 2 --y 3"):
        read(files)
    steps = bm.read_tracks(files, time=1, x=2, y=3).steps()
    assert list(zip(steps.animals, steps.lengths, strict=True)) == [
        ("one", 5),
        ("one", 1),
        ("two", 2),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_dates("01/03/2024", "02/03/2024"), "--date-order"),
        (with_dates("12/03/24", "13/03/24"), "--date-order"),
        (with_dates("13/03/2024", "03/14/2024"), "Use one order"),
        (CLEAN.replace("2024-03-13", "2024-13-03"), "row 4: column time .* not a time"),
        (CLEAN.replace("00:00:00", "00:00:00+01:00"), "no time zone"),
        (with_dates("", ""), "next day"),
        (CLEAN.replace("1003.5,4", "1003,5,4"), "row 3 has more cells"),
        (CLEAN.replace("1003.5,4", "1003,5,4,1"), "row 3 has more cells"),
        (CLEAN.replace("1000.5,0", "1000,5,0,1"), "row 2 has more cells"),
        (CLEAN.replace("-2.25", "lost"), "row 4: column y holds 'lost'"),
        (CLEAN.replace("\na,2024-03-13", "\nA,2024-03-13"), "only in case"),
        (
            CLEAN.replace("\na,", "\n,").replace("y\n,", "y\na,").replace("0\nb,", "0\n,"),
            "needs a name",
        ),
        (CLEAN.replace("x,y", "lon,lat"), "longitudes lie between"),
        (CLEAN.replace("id,", "collar colour,"), "share their time"),
        ("x,easting,y\n1,1,1\n2,2,3\n", "any of 'x', 'easting'"),
        (
            "t,x,y\n" + "".join(f"2024-01-0{i},14.0{i},60.01\n" for i in range(1, 5)),
            "may be degrees",
        ),
        ("length\n1,234\n987\n2,500\n", "--decimal"),
        ("1,5\n2,75\n3,5\n", "one number or two columns"),
        ("a,b\n1,2\n3,4\n", "'a', 'b'.*--column"),
        ("length,n\n1,2\n1,4\n3,1\n", "--count n"),
        ("site,length\na,1\nb,2\nc,4\nTotal,7\n", "row 5.*row of totals"),
        ("1\n2\n3\n4\n5.5\n15.5\n", "row 6.*row of totals"),
        ("length\nabc\n1\n2\n3\n", "row 2"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(saved, text, cause):
    with pytest.raises(bm.InputError, match=cause):
        read(saved(text))


def test_the_order_of_day_and_month_can_be_given(saved):
    path = saved(with_dates("01/03/2024", "02/03/2024"))
    assert bm.read_tracks(path, date_order="dmy").steps().lengths == pytest.approx(LENGTHS)
    assert bm.read_tracks(path, date_order="mdy").steps().lengths == pytest.approx([5, 1.5])


@pytest.mark.parametrize(
    "text",
    [
        "1.5\n2\n1200.25\n",
        "Flights\nlength\n1,5\n\n2\n1.200,25\n",
        ",length\n0,1.5\n1,2\n2,1200.25\n",
        "day,dur\n13 Dec 2014,1.5\n14 Dec 2014,2\n15 Dec 2014,1200.25\n",
        "site;dur\nx;1,5\ny;2\nz;1 200,25",
    ],
)
def test_values_as_people_save_them(saved, text):
    assert list(read(saved(text)).lengths) == [1.5, 2, 1200.25]


def test_counts_and_censoring_are_read(saved):
    values = bm.read_values(saved("duration,count,censored\n2,10,no\n3,4,YES\n"))
    assert (list(values.count), list(values.censored)) == ([10, 4], [False, True])


def test_between_coordinates_alone_a_bare_separator_is_a_missed_fix(saved):
    lengths = bm.read_tracks(saved("x,y\n0,0\n\n1,0\n,\n5,0\n7,0\n")).steps().lengths
    assert lengths == pytest.approx([1, np.nan, np.nan, 2], nan_ok=True)


def test_input_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(table, "MOST_ROWS", 1000)
    with pytest.raises(bm.InputError, match="more than 1,000 rows"):
        read(saved("1\n" * 1001))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Zoé", "Bär ♂", "Ñu", "€"])
def test_text_as_excel_encodes_it(saved, encoding, name):
    name = name.encode(encoding, "ignore").decode(encoding).strip()
    # The one letter that shows the encoding comes late.
    text = "id,x,y\n" + "".join(f"a,{i},0\n" for i in range(9000)) + f"{name},0,0\n{name},1,1\n"
    assert set(bm.read_tracks(saved(text.encode(encoding))).animals) == {"a", name}


def test_short_rows_keep_their_place_and_an_open_quotation_swallows_nothing(saved):
    text = "Title\n\nx,y,note\n0,0,\n3,4\n\n3,5,a,\n3,7,{}\n3,10,\n3,14,\n" + "3,14,\n" * 12
    tracks = bm.read_tracks(saved(text.format('"two\nlines"')))
    assert list(tracks.lengths[:5]) == [5, 1, 2, 3, 4]
    assert list(tracks.fixes["row"][:3]) == [4, 5, 7]
    with pytest.raises(bm.InputError, match="row 8: a quotation mark is never closed"):
        bm.read_tracks(saved(text.format('"open')))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1.5 " * 200_000, "row 1 is over 500,000 characters"),
        ("x,y\n" + "1,2\n" * 500 + "9" * 20_000_000 + "\n1,2\n", "row 502 is over 500,000"),
        (("1," * 20_000 + "1\n") * 3, "20,001 columns, and the limit is 16,384"),
    ],
    ids=["one line", "a late line", "columns"],
)
def test_lines_and_columns_have_limits(saved, text, cause):
    with pytest.raises(bm.InputError, match=cause):
        read(saved(text))


def test_thousands_of_columns(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).random((30, 5000))).add_prefix("band")
    frame.assign(x=np.arange(30) ** 2, y=0).to_csv(tmp_path / "wide.csv")
    assert list(bm.read_tracks(tmp_path / "wide.csv").lengths[:3]) == [1, 3, 5]


def test_polars_frames(saved):
    polars = pytest.importorskip("polars")
    frame = polars.read_csv(saved(CLEAN), try_parse_dates=True)
    assert read(frame).steps().lengths == pytest.approx(LENGTHS)


@pytest.mark.parametrize("crs", [4326, 32632, 3857])
@pytest.mark.parametrize("form", ["frame", "parquet", "text"])
def test_points_of_geometry_give_true_lengths(tmp_path, crs, form):
    geopandas = pytest.importorskip("geopandas")
    plain = pd.DataFrame({"lon": [9.0, 9.01, 9.01, 9.03], "lat": [60.0, 60.0, 60.02, 60.03]})
    source = geopandas.GeoDataFrame(
        geometry=geopandas.points_from_xy(*plain.T.to_numpy()), crs=4326
    )
    source = source.to_crs(32632 if form == "text" else crs)
    if form != "frame":
        path = tmp_path / f"points.{form}"
        source.to_parquet(path) if form == "parquet" else source.assign(n=range(4)).to_csv(path)
        source = path
    assert read(source).lengths == pytest.approx(read(plain).lengths, rel=1e-3, nan_ok=True)


def test_control_characters_reach_no_terminal(saved, run):
    path = saved(CLEAN.replace("\na,", "\n\x1b[2Ja\x07,").replace("id,", "id\x1b,"), "\x1b]0;.csv")
    for arguments in ([], ["--x", "\x1b[1m"]):
        _, out, errors = run("describe", path, *arguments)
        assert "\\x1b" in out + errors
        assert not {"\x1b", "\x07"} & set(out + errors)
