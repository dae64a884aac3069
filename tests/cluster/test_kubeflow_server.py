"""The stand-in must be as strict as the server that it stands for, or the tests that use it prove nothing."""

import json

import kfp_server_api as api
import pytest
from kubeflow_server import Kubeflow

from handicate.kubeflow.contract import RoundParameters, round_spec

ARGUMENTS = RoundParameters(config="store: x").arguments()


def connect(kubeflow, token=None):
    header = {"header_name": "Authorization", "header_value": f"Bearer {token}"} if token else {}
    client = api.ApiClient(api.Configuration(host=kubeflow.url), **header)
    return api.RunServiceApi(client), api.ExperimentServiceApi(client)


def a_run(parameters=ARGUMENTS, **fields):
    spec, config = round_spec(volume=True), {"parameters": parameters}
    return {"display_name": "one", "pipeline_spec": spec, "runtime_config": config} | fields


def status_of(call, *arguments, **options):
    with pytest.raises(api.ApiException) as refused:
        call(*arguments, **options)
    return refused.value.status


def test_creating_a_run_twice_makes_two(shared):
    with Kubeflow(shared) as kubeflow:
        runs, _ = connect(kubeflow)
        assert kubeflow.respond("GET", "/apis/v2beta1/runs", "", b"") == (200, {})
        made = {runs.run_service_create_run(a_run(run_id="mine")).run_id for _ in range(2)}
        assert len(made - {"mine"}) == 2


def test_lists_come_in_pages_of_twenty_and_can_be_filtered(shared):
    with Kubeflow(shared) as kubeflow:
        _, experiments = connect(kubeflow)
        for number in range(25):
            experiments.experiment_service_create_experiment({"display_name": f"e{number}"})
        first = experiments.experiment_service_list_experiments()
        rest = experiments.experiment_service_list_experiments(page_token=first.next_page_token)
        assert (len(first.experiments), len(rest.experiments), rest.next_page_token) == (20, 5, None)
        named = json.dumps({"predicates": [{"operation": 1, "key": "display_name", "stringValue": "e2"}]})
        assert experiments.experiment_service_list_experiments(filter=named).total_size == 1


@pytest.mark.parametrize(
    "wrong",
    [
        {"labels": {}},
        {"display_name": 7},
        {"pipeline_spec": {"pipeline_spec": {"rooot": {}}}},
        {"parameters": ARGUMENTS | {"gpu": 1}},
        {"parameters": ARGUMENTS | {"config": {"store": "x"}}},
        {"parameters": {}},
    ],
)
def test_a_request_outside_the_contract_is_refused_and_fails_the_test(shared, wrong):
    with pytest.raises(AssertionError, match="POST /apis/v2beta1/runs"), Kubeflow(shared) as kubeflow:
        status = status_of(connect(kubeflow)[0].run_service_create_run, a_run(**wrong))
    assert (status, kubeflow.runs) == (400, {})


def test_multi_user_wants_a_token_and_an_experiment_in_its_namespace(shared):
    with Kubeflow(shared, multi_user=True) as kubeflow:
        kubeflow.tokens = {"ours": {"team"}, "theirs": {"other"}}
        runs, experiments = connect(kubeflow, "ours")
        made = experiments.experiment_service_create_experiment({"display_name": "e", "namespace": "team"})
        assert status_of(runs.run_service_create_run, a_run()) == 400
        run = runs.run_service_create_run(a_run(experiment_id=made.experiment_id))
        assert status_of(connect(kubeflow)[0].run_service_get_run, run.run_id) == 401
        assert status_of(connect(kubeflow, "theirs")[0].run_service_get_run, run.run_id) == 403


def test_runs_outlive_an_outage_and_can_be_terminated_or_lost(shared):
    with Kubeflow(shared) as kubeflow:
        runs, _ = connect(kubeflow)
        run_id = runs.run_service_create_run(a_run()).run_id
        kubeflow.down()
        with pytest.raises(Exception, match="Connection refused"):
            runs.run_service_get_run(run_id)
        kubeflow.up()
        runs.run_service_terminate_run(run_id)
        assert runs.run_service_get_run(run_id).state == "CANCELING"
        assert status_of(runs.run_service_terminate_run, run_id) == 400
        kubeflow.lose(run_id)
        assert status_of(runs.run_service_get_run, run_id) == 404
