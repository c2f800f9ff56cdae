import numpy as np
import pandas as pd
import pytest

import bayesmove as bm
from tests.reading.walks import lengths_of, walk


def herd(labels, apart=3000, offset="0h", n=100):
    walks = [
        walk(i, n, start=(5000 + apart * i, 8000)).assign(
            who=label, time=lambda frame, i=i: frame["time"] + i * pd.Timedelta(offset)
        )
        for i, label in enumerate(labels)
    ]
    return pd.concat(walks), np.sort(np.concatenate([lengths_of(each) for each in walks]))


def steps_of(tracks):
    return np.sort(tracks.lengths[tracks.is_step])


@pytest.mark.parametrize("labels", [["Ada", "Bo", "Cy"], [901, 17, 355], [1.5, 2.5]])
@pytest.mark.parametrize("offset", ["0h", "7min", "20min", "50h", "400D"])
@pytest.mark.parametrize("order", ["blocks", "by time", "no time"])
def test_a_column_of_any_name_that_removes_jumps_names_the_animals(labels, offset, order):
    frame, lengths = herd(labels, offset=offset)
    frame = frame.assign(sex=np.where(frame["who"] == labels[0], "f", "m"), species="elk")
    frame = frame.sort_values("time") if order == "by time" else frame
    tracks = bm.read_tracks(frame.drop(columns="time") if order == "no time" else frame)
    assert len(tracks.animals) == len(labels)
    assert steps_of(tracks) == pytest.approx(lengths)


def test_animals_that_share_an_arena_and_its_clock():
    frame, lengths = herd([3, 4, 5, 6], apart=0)
    assert steps_of(bm.read_tracks(frame)) == pytest.approx(lengths)


def test_numbers_within_sites_are_told_apart():
    frame, lengths = herd(range(4), offset="7min")
    frame = frame.assign(site=frame["who"] // 2, id=frame.pop("who") % 2)
    tracks = bm.read_tracks(frame)
    assert (len(tracks.animals), steps_of(tracks)) == (4, pytest.approx(lengths))


@pytest.mark.parametrize("offset", ["0h", "103h"])
def test_trials_of_a_named_animal_are_never_joined(offset):
    frame, lengths = herd(["x", "y", "z"], offset=offset)
    tracks = bm.read_tracks(frame.assign(id="mouse"))
    assert {name.split(":")[0] for name in tracks.animals} == {"mouse"}
    assert steps_of(tracks) == pytest.approx(lengths)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("has_times", [True, False])
def test_columns_that_describe_one_animals_fixes_split_nothing(seed, has_times):
    rng = np.random.default_rng(seed)
    is_travelling = np.cumsum(rng.random(400) < 0.1) % 2 == 1
    lengths = rng.exponential(np.where(is_travelling, 100, 5))
    frame = walk(seed, lengths=lengths, kappa=seed % 3)
    frame = frame.assign(
        phase=np.repeat(["outbound", "foraging", "return"], [100, 200, 101]),
        state=np.append(False, is_travelling),
        bout=np.append(0, np.cumsum(np.diff(is_travelling, prepend=False))),
        flight=np.append(0, lengths) > 200,
        habitat_id=(frame["x"] // 150).astype(int) % 3,
        light=np.where(frame["time"].dt.hour < 12, "night", "day"),
        hour=frame["time"].dt.hour,
        satellites=rng.integers(4, 9, 401),
        species="elk",
    )
    tracks = bm.read_tracks(frame if has_times else frame.drop(columns="time"))
    assert tracks.lengths[:-1] == pytest.approx(lengths)


def test_seconds_beside_a_coarse_time_are_no_animals():
    frame = walk(1, 600).assign(time=np.arange(601) // 60, tick=np.arange(601) % 60)
    with pytest.raises(bm.InputError, match="share their time"):
        bm.read_tracks(frame)


def test_id_none_is_obeyed():
    frame, _ = herd(["a", "b"])
    assert len(bm.read_tracks(frame.drop(columns="time"), id="none").steps()) == 201


@pytest.mark.parametrize(
    "names",
    ["x1 y1 x2 y2", "x_0 y_0 x_1 y_1", "fish1_x fish1_y fish2_x fish2_y", "X.1 Y.1 X.2 Y.2"],
)
def test_a_wide_table_has_an_animal_for_each_pair(names):
    frame, lengths = herd([0, 1])
    wide = np.hstack([frame.loc[frame["who"] == i, ["x", "y"]] for i in (0, 1)])
    tracks = bm.read_tracks(pd.DataFrame(wide, columns=names.split()))
    assert (len(tracks.animals), steps_of(tracks)) == (2, pytest.approx(lengths))


def test_the_two_ends_of_steps_and_two_points_of_a_body_are_not_two_animals():
    one = walk(2)[["x", "y"]].to_numpy()
    names = ["x1", "y1", "x2", "y2"]
    assert len(bm.read_tracks(pd.DataFrame(np.hstack([one[:-1], one[1:]]), columns=names))) == 200
    with pytest.raises(bm.InputError, match="--part"):
        bm.read_tracks(pd.DataFrame(np.hstack([one, one + 2]), columns=names))


@pytest.mark.parametrize("as_file", [False, True])
def test_a_pose_trackers_table_of_several_animals(tmp_path, as_file):
    frame, lengths = herd(["male", "female"])
    columns = {
        ("net", who, part, coord): values
        for who, own in frame.groupby("who")
        for part, shift in (("snout", 0), ("tail", 3))
        for coord, values in (("x", own.x + shift), ("y", own.y), ("likelihood", own.x * 0 + 0.9))
    }
    source = pd.DataFrame(columns).rename_axis(
        columns=["scorer", "individuals", "bodyparts", "coords"]
    )
    if as_file:
        source.to_csv(source := tmp_path / "pose.csv")
    tracks = bm.read_tracks(source, part="snout")
    assert (tracks.animals, steps_of(tracks)) == (["female", "male"], pytest.approx(lengths))


def test_a_bird_that_commutes_is_one_bird():
    frame = walk(3, 200).assign(time=lambda f: f.time[0] + f.index * pd.Timedelta("12h"))
    frame = frame.assign(x=frame.x + frame.index % 2 * 3000, light=frame.time.dt.hour)
    assert bm.read_tracks(frame.assign(animal="goose")).lengths[:-1] == pytest.approx(
        lengths_of(frame)
    )
    with pytest.raises(bm.InputError, match="--id 'light' if it does, or --id none"):
        bm.read_tracks(frame)


@pytest.mark.parametrize("has_times", [True, False])
@pytest.mark.parametrize("seed", range(5))
def test_numbered_patches_never_cost_the_flights_between_them_in_silence(seed, has_times):
    rng = np.random.default_rng(seed)
    is_flight = rng.random(400) < 0.05
    frame = walk(seed, lengths=rng.exponential(np.where(is_flight, 900, 10)))
    frame = frame.assign(patch=np.append(0, np.cumsum(is_flight)), id="a")
    source = frame if has_times else frame.drop(columns="time")
    assert bm.read_tracks(source, id="id").lengths[:-1] == pytest.approx(lengths_of(frame))
    if has_times:
        assert bm.read_tracks(source).lengths[:-1] == pytest.approx(lengths_of(frame))
    else:
        with pytest.raises(bm.InputError, match="--id 'patch' if it does, or --id 'id'"):
            bm.read_tracks(source)


def test_a_habitats_id_gives_way_to_a_collars():
    frame, lengths = herd([7, 8, 9])
    frame = frame.assign(habitat_id=frame["y"] // 40 % 4).rename(columns={"who": "collar"})
    tracks = bm.read_tracks(frame)
    assert (tracks.animals, steps_of(tracks)) == (["7", "8", "9"], pytest.approx(lengths))


def test_hundreds_of_animals_that_take_turns():
    frame, lengths = herd(range(1000, 1450), offset="1s", n=5)
    assert steps_of(bm.read_tracks(frame.sort_values("time"))) == pytest.approx(lengths)


def test_a_part_is_matched_by_its_whole_name():
    one = walk(4)
    parts = {"arena_center": 0.0, "tail": 1.0, "tail_base": 2.0}
    frame = pd.DataFrame({f"{p}_{c}": one[c] * k for p, k in parts.items() for c in "xy"})
    assert bm.read_tracks(frame, part="tail").lengths[:-1] == pytest.approx(lengths_of(one))
    with pytest.raises(bm.InputError, match="--part"):
        bm.read_tracks(frame)
