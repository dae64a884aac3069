"""The hard level's tools take what an engineer would type."""

import re

import pytest
from hard_helpers import BRIEF, HARD, run
from hypothesis import given, settings
from hypothesis import strategies as st
from incident_helpers import SHOP, call

from handicate.environment import Call
from handicate.incidents.console.selectors import selects


def output(tool, /, scenario="sf-001", environment=HARD, **arguments):
    return run(scenario, call(tool, **arguments), environment=environment)[1][0]


def values(query, scenario="sf-001"):
    lines = output("promql_query", scenario, query=query).splitlines()
    return {line.partition(" => ")[0]: float(line.partition(" => ")[2].split()[0]) for line in lines}


NAMESPACE = re.search(r"Namespace: +(\S+)", output("kubectl_describe", service="cart"))[1]
POD = output("kubectl_get", kind="pods").splitlines()[1].split()[0]


def test_the_tools_have_the_standard_names_and_take_the_standard_arguments():
    assert [tool.name for tool in HARD.tools] == [tool.name for tool in SHOP.tools]
    for hard, standard in zip(HARD.tools, SHOP.tools, strict=True):
        assert hard.parameters["properties"].keys() >= standard.parameters["properties"].keys()


@pytest.mark.parametrize(
    "arguments",
    [
        {"service": "deployment/cart"},
        {"service": "Cart", "namespace": NAMESPACE},
        {"service": POD},
        {"pod": POD},
        {"pod": f"pod/{POD}"},
        {"selector": "app=cart"},
        {"selector": "app in (cart, nothing)"},
    ],
)
def test_logs_can_be_asked_for_in_any_usual_way(arguments):
    assert output("kubectl_logs", **arguments) == output("kubectl_logs", service="cart")


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("kubectl_logs", {"service": "cart", "namespace": "kube-system"}, "Forbidden"),
        ("kubectl_logs", {}, "give one of"),
        ("kubectl_logs", {"service": "crat"}, "Did you mean cart?"),
        ("kubectl_get", {"kind": "secrets"}, "no resource type"),
        ("kubectl_get", {"kind": "pods", "selector": "a b"}, "unable to parse"),
        ("kubectl_scale", {"service": "app!=cart", "replicas": 1}, "selects 11 services"),
        ("promql_query", {"query": "rate(cpu)"}, "parse error"),
        ("promql_query", {"query": "saturaton"}, "Did you mean saturation?"),
        ("promql_query", {"query": "cpu and memory"}, "not supported"),
        ("promql_query", {"query": "(" * 900 + "cpu" + ")" * 900}, "400 characters"),
    ],
)
def test_a_wrong_call_says_what_is_wrong_and_changes_nothing(tool, arguments, message):
    episode, (said,) = run("sf-001", call(tool, **arguments))
    assert said.startswith("error:") and message in said and not episode.result().harmful


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("a=1", True), ("a==1,b!=1", True), ("a=1,b=1", False), ("c", False), ("!c", True), ("b notin (1,2),a", False)],
)
def test_selectors(selector, expected):
    assert selects(selector, {"a": "1", "b": "2"}) == expected


def test_kubectl_puts_what_is_ill_first_and_brief_output_is_cut():
    rows = [line.split() for line in output("kubectl_get", kind="po", selector="app=cart").splitlines()]
    assert rows[0] == ["NAME", "READY", "STATUS", "RESTARTS", "AGE", "NODE"]
    assert {(row[1], row[2]) for row in rows[1:]} == {("0/1", "CrashLoopBackOff")}
    brief = output("kubectl_get", environment=BRIEF, kind="pods").splitlines()
    assert len(brief) == 5 and brief[1].startswith(POD) and re.fullmatch(r"\.\.\. \d+ more", brief[-1])
    assert "Restart Count:" in output("kubectl_describe", pod=POD)


def test_rates_of_counters_agree_with_the_gauges():
    failing = 'sum by (service) (rate(http_requests_total{code=~"5.."}[2m]))'
    shares = values(f"{failing} / sum by (service) (rate(http_requests_total[2m])) > 0.02")
    gauges = values("sum by (service) (error_rate) > 0.02")
    assert shares == pytest.approx(gauges, abs=0.01) and len(shares) == 3
    assert list(values(f'topk(1, max without (namespace) (error_rate{{namespace="{NAMESPACE}"}}))')) == [
        '{service="cart"}'
    ]
    assert values('rate(error_rate{service="cart"}[1h])').popitem()[1] > 0
    assert values('error_rate{service="cart"} offset 1h').popitem()[1] < 0.02


def test_a_histograms_quantile_shows_the_delay():
    query = "histogram_quantile(0.99, sum by (le, service) (rate(http_request_duration_seconds_bucket[1m]))) > 1"
    assert set(values(query, "cs-001")) == {f'{{service="{name}"}}' for name in ("currency", "checkout", "frontend")}


def test_a_range_shows_the_onset():
    line = output("promql_query_range", "sf-002", BRIEF, query="saturation{service='payment', resource='threads'}")
    points = [float(point) for point in line.partition(" => ")[2].split()]
    assert len(points) == 5 and points[0] < 0.9 < points[-1]


PARTS = ["cpu", "saturation", "http_requests_total", "1", "0", "NaN", "Inf", "'a'", "1e308"]
QUERIES = st.recursive(
    st.sampled_from(PARTS),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "/", "*", ">", "> bool", "^", "or"]), inner)
        | st.builds("{}({})".format, st.sampled_from(["sum", "avg", "count by (le)", "abs", "-", "sort"]), inner)
        | st.builds("{}({}, {})".format, st.sampled_from(["topk", "histogram_quantile"]), inner, inner)
        | st.builds(
            "{}({}[{}])".format, st.sampled_from(["rate", "irate"]), inner, st.sampled_from(["1ms", "99y", "1m:"])
        )
    ),
    max_leaves=4,
)
VALUES = st.one_of(QUERIES, st.text(max_size=20), st.integers(), st.sampled_from(["cart", POD, "pods", "undo", None]))


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.sampled_from(HARD.tools), st.data())
def test_any_call_gets_a_message_and_never_a_crash(tool, data):
    required = dict.fromkeys(tool.parameters["required"], VALUES)
    optional = {name: VALUES for name in tool.parameters["properties"] if name not in required}
    arguments = data.draw(st.fixed_dictionaries(required, optional=optional))
    queries = [call(name, query=data.draw(QUERIES)) for name in ("promql_query", "promql_query_range")]
    episode, outputs = run("mf-003", *queries, Call(tool.name, arguments), environment=BRIEF)
    assert all(0 < len(said) <= 600 for said in outputs) and 0 < episode.result().score <= 1
