"""Modyn's protocol."""

import json
import time

import numpy as np
import pytest

from .rpc import refusal


def told(keys, pipeline=1):
    keys = list(keys)
    return {
        "pipeline_id": pipeline,
        "keys": keys,
        "timestamps": keys,
        "labels": [key // 10 for key in keys],
    }


def slices(call, trigger, partition, workers, pipeline=1):
    where = {"pipeline_id": pipeline, "trigger_id": trigger, "partition_id": partition}
    answers = [call("get_sample_keys_and_weights", **where, worker_id=w) for w in range(workers)]
    assert all(
        len(m.training_samples_weights) == len(m.training_samples_subset)
        for a in answers
        for m in a
    )
    assert all(answers) and all(set(m.training_samples_weights) <= {1} for a in answers for m in a)
    return [
        [key for message in answer for key in message.training_samples_subset] for answer in answers
    ]


def test_informing_triggering_and_reading(client, server, call):
    strategy = {
        "name": "NewDataStrategy",
        "maximum_keys_in_memory": 13,
        "tail_triggers": 0,
        "limit": -1,
    }
    client.create_pipeline(
        1, "keys", strategy | {"storage_backend": "local", "processor_type": None}, workers=5
    )
    assert call("get_available_labels", pipeline_id=1).available_labels == []
    assert json.loads(call("inform_data", **told(range(10))).log.value) == {}
    for _ in range(2):
        assert call("inform_data_and_trigger", **told(range(10, 15))).trigger_id == 0
        server.crash()
    first = {"pipeline_id": 1, "trigger_id": 0}
    assert call("get_number_of_samples", **first).num_samples == 15
    assert call("get_number_of_partitions", **first).num_partitions == 2
    shares = slices(call, 0, 0, 5)
    assert list(map(len, shares)) == [3, 3, 3, 2, 2]
    assert sorted(sum(shares, [])) == list(range(13)) != sum(shares, [])
    call("seed_selector", seed=9)
    assert slices(call, 0, 0, 5) == shares
    assert sorted(slices(call, 0, 1, 5)) == [[], [], [], [13], [14]]
    # Online mode tells some keys again.
    call("inform_data", **told([14, 77, 77]))
    assert call("get_available_labels", pipeline_id=1).available_labels == [0, 1]
    assert [call("inform_data_and_trigger", pipeline_id=1).trigger_id for _ in range(2)] == [1, 2]
    assert slices(call, 1, 0, 1) == [[77]]
    assert call("get_number_of_partitions", pipeline_id=1, trigger_id=2).num_partitions == 0
    assert not call("uses_weights", pipeline_id=1).uses_weights

    call("inform_data", **told([3]))
    assert client.describe("keys").samples == 16
    assert refusal(call, "inform_data", pipeline_id=1, keys=[99]) == "INVALID_ARGUMENT"
    assert refusal(call, "inform_data", **told([99], 2)) == "NOT_FOUND"
    assert refusal(call, "get_number_of_samples", pipeline_id=1, trigger_id=3) == "NOT_FOUND"
    for wrong in ({"partition_id": 2}, {"worker_id": 5}, {"worker_id": -1}):
        assert refusal(call, "get_sample_keys_and_weights", **first, **wrong) == "INVALID_ARGUMENT"


def test_a_message_past_4_mib_and_the_seed(client, call):
    drawn = []
    for pipeline, seed in enumerate((5, 5, 6)):
        strategy = {"name": "NewDataStrategy", "tail_triggers": 0, "limit": 100_000}
        client.create_pipeline(pipeline, "keys", strategy)
        assert call("seed_selector", seed=seed).success
        call("inform_data_and_trigger", **told(range(2**40, 2**40 + 300_000), pipeline))
        drawn += slices(call, 0, 0, 1, pipeline)
    assert len(drawn[0]) == 100_000 and drawn[0] == drawn[1] != drawn[2]


def test_a_supervisor_replays_a_dataset_that_has_payloads(client, call, fill):
    fill(30, timestamps=np.arange(30))
    client.create_pipeline(1, "d", {"name": "NewDataStrategy", "tail_triggers": 0})
    (replay,) = call("GetDataInInterval", dataset_id="d", start_timestamp=0, end_timestamp=20)
    call("inform_data", **told(replay.keys[:5]))
    call("inform_data_and_trigger", **told(reversed(replay.keys[5:12])))
    assert sorted(*slices(call, 0, 0, 1)) == list(range(12))
    for keys in ([20], [12, 999]):
        assert refusal(call, "inform_data", **told(keys)) == "FAILED_PRECONDITION"


def test_the_downsampler_is_passed_on_by_its_schedule(client, call):
    schedule = [
        {"strategy": "Loss", "ratio": 40, "sample_then_batch": True},
        {"strategy": "Craig", "ratio": 100, "ratio_max": 1000, "greedy": "LazyGreedy"},
    ]
    down = {"downsampling_list": schedule, "downsampling_thresholds": [1]}
    strategy = {"name": "CoresetStrategy", "warmup_triggers": 1, "downsampling_config": down}
    client.create_pipeline(
        1, "keys", strategy | {"maximum_keys_in_memory": 9, "uses_weights": True}
    )
    seen = []
    for key in range(3):
        call("inform_data_and_trigger", **told([key]))
        answer = call("get_selection_strategy", pipeline_id=1)
        scale = call("get_status_bar_scale", pipeline_id=1).status_bar_scale
        seen.append((answer.downsampling_enabled, answer.strategy_name, scale))
    assert seen == [
        (False, "", 100),
        (True, "RemoteLossDownsampling", 40),
        (True, "RemoteCraigDownsamplingStrategy", 100),
    ]
    assert json.loads(answer.downsampler_config.value) == {
        "downsampling_ratio": 100,
        "ratio_max": 1000,
        "maximum_keys_in_memory": 9,
        "sample_then_batch": False,
        "balance": False,
        "selection_batch": 64,
        "greedy": "LazyGreedy",
        "full_grad_approximation": "LastLayer",
    }
    assert call("uses_weights", pipeline_id=1).uses_weights


def test_storage(client, call):
    files = [bytes([key]) * (5_000_000 if key == 7 else key) for key in range(50)]
    times = np.arange(50) // 2
    client.append(
        "d", {"file": files}, labels=np.arange(50) % 3, timestamps=times, partition_samples=8
    )

    def joined(name, column="keys", **fields):
        return [
            value
            for message in call(name, dataset_id="d", **fields)
            for value in getattr(message, column)
        ]

    wanted = [49, 7, 0, 20, 7]
    assert joined("Get", "samples", keys=wanted) == [files[key] for key in wanted]
    assert joined("Get", "labels", keys=wanted) == [key % 3 for key in wanted]
    assert joined("GetNewDataSince", timestamp=20) == list(range(40, 50))
    interval = {"start_timestamp": 3, "end_timestamp": 10}
    assert joined("GetDataInInterval", "timestamps", **interval) == times[6:22].tolist()
    shares = [
        joined("GetDataPerWorker", worker_id=w, total_workers=3, **interval) for w in range(3)
    ]
    assert shares == [list(range(6, 11)), list(range(11, 16)), list(range(16, 20))]
    sizes = [
        call("GetDatasetSize", dataset_id="d", **ends)
        for ends in ({}, interval, {"end_timestamp": 0})
    ]
    assert [(size.success, size.num_keys) for size in sizes] == [(True, 50), (True, 14), (True, 0)]
    assert not call("GetDatasetSize", dataset_id="none").success
    assert [call("CheckAvailability", dataset_id=name).available for name in "de"] == [True, False]
    assert abs(call("GetCurrentTimestamp").timestamp - time.time()) < 600
    assert refusal(call, "GetNewDataSince", dataset_id="none") == "NOT_FOUND"
    assert refusal(call, "Get", dataset_id="d", keys=[50]) == "NOT_FOUND"
    assert refusal(call, "GetDataPerWorker", dataset_id="d") == "INVALID_ARGUMENT"
    assert joined("GetDataInInterval", start_timestamp=24, end_timestamp=2**63 - 1) == [48, 49]
    assert refusal(call, "DeleteData", dataset_id="d", keys=[1]) == "FAILED_PRECONDITION"
    assert [call("DeleteDataset", dataset_id="d").success for _ in range(2)] == [True, False]
    assert client.list() == []


def test_a_pipeline_gets_only_the_keys_that_it_is_told_of(client, call):
    for pipeline in (1, 2):
        client.create_pipeline(pipeline, "shared", {"name": "NewDataStrategy"})
    call("inform_data", **told(range(10)))
    assert refusal(call, "inform_data", **told([100], 2)) == "FAILED_PRECONDITION"
    call("inform_data_and_trigger", **told([], 2))
    call("inform_data_and_trigger", **told(range(4), 2))
    assert [client.describe(f"pipeline:2/{n}").samples for n in (0, 1)] == [0, 4]
    assert refusal(call, "Get", dataset_id="shared", keys=[1] * (2**22 + 1)) == "RESOURCE_EXHAUSTED"


def test_the_first_call_with_an_unknown_id_takes_the_oldest_template(client, server, call):
    with pytest.warns(UserWarning, match="'b' is waiting too"):
        for name, weighted in ("b", True), ("a", False):
            strategy = {"name": "NewDataStrategy", "uses_weights": weighted}
            assert client.create_pipeline(name, name, strategy, workers=0, template=True).template
    assert "is a template" in server.fails("pipeline", "trigger", "a")
    server.crash()
    assert call("uses_weights", pipeline_id=7).uses_weights
    assert call("inform_data_and_trigger", **told([5], 8)).trigger_id == 0
    server.crash()
    assert slices(call, 0, 0, 1, pipeline=8) == [[5]]
    assert [(one.id, one.dataset, one.template) for one in client.pipelines()] == [
        ("7", "b", False),
        ("8", "a", False),
    ]
    assert refusal(call, "uses_weights", pipeline_id=9) == "NOT_FOUND"


def test_the_seed_shuffles_a_partition(client, call):
    orders = []
    for pipeline, seed in enumerate((1, 1, 2)):
        client.create_pipeline(pipeline, "keys", {"name": "NewDataStrategy"})
        call("seed_selector", seed=seed)
        call("inform_data_and_trigger", **told(range(50), pipeline))
        orders += slices(call, 0, 0, 1, pipeline)
    assert orders[0] == orders[1] != orders[2] and sorted(orders[2]) == list(range(50))
