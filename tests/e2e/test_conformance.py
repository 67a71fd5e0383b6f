"""One test for all resource types: create, empty plan, change, unset, crash, delete."""

import itertools
import json
import re

import pytest

import accept
import faults
from census import census
from operators import EVERYTHING, calls_made, leaving_nothing, only, the_group, writes
from product import ROOT


def phase(number):
    return EVERYTHING, "-p", f"phase={number}"


def test_the_basket_uses_every_type(muster):
    sources = "".join(path.read_text() for path in (ROOT / "src/drivers").glob("*.cc"))
    described = set(re.findall(r'"((?:AWS|Muster)::\w+::\w+)"', sources))
    assert len(described) > 25
    assert {each["type"] for each in muster.json("plan", EVERYTHING)["changes"]} >= described


def queue_attributes(cloud):
    sqs = cloud.client("sqs")
    url = only(each for each in sqs.list_queues()["QueueUrls"] if each.endswith("JOBS"))
    return sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]


def test_create_change_unset_and_delete(cloud, muster):
    with leaving_nothing(cloud):
        assert muster.up(*phase(1))["outputs"]["raw"].startswith("arn:aws:sqs:us-east-1:")
        assert json.loads(queue_attributes(cloud)["Policy"])["Statement"][0]["Action"] == "sqs:SendMessage"

        with calls_made(cloud) as calls:
            muster.up(*phase(2))
        assert queue_attributes(cloud)["VisibilityTimeout"] == "120"
        group = the_group(cloud)
        assert (group["LaunchTemplate"]["Version"], len(group["SuspendedProcesses"])) == ("2", 9)
        made = writes(calls)
        assert made.index("elbv2:ModifyListener") < made.index("elbv2:DeleteTargetGroup")

        muster.up(*phase(3))
        assert queue_attributes(cloud)["VisibilityTimeout"] == "30"
        group = the_group(cloud)
        assert (group["DefaultCooldown"], group["TerminationPolicies"], group["SuspendedProcesses"]) == (
            300,
            ["Default"],
            [],
        )
        assert "phase" not in {tag["Key"] for tag in group["Tags"]}
        assert not muster.json("status", EVERYTHING)["drifted"]
        muster.run("down", EVERYTHING, "--yes")


def killed_again_and_again(muster, *words):
    kills = sum(itertools.takewhile(bool, (accept.killed_at(muster, 7, *words) for _ in range(100))))
    assert 0 < kills < 100


def test_crashes_all_the_way(cloud, muster):
    with leaving_nothing(cloud):
        for number in (1, 2):
            killed_again_and_again(muster, "up", *phase(number), "--yes")
            accept.expect_settled(muster, phase(number))
        killed_again_and_again(muster, "down", EVERYTHING, "--yes")


def test_every_first_reply_is_lost(cloud, muster):
    with leaving_nothing(cloud):
        cloud.injected.append(faults.lose_reply(".*"))
        for number in (1, 2, 3):
            muster.up(*phase(number))
        muster.run("down", EVERYTHING, "--yes")


@pytest.mark.parametrize("fault", [faults.shuffle, lambda: faults.short_pages(1)], ids=["shuffled", "short-pages"])
def test_listings_in_any_shape(cloud, muster, fault):
    with leaving_nothing(cloud):
        cloud.injected.append(fault())
        muster.up(*phase(2))
        muster.run("down", EVERYTHING, "--yes")


def test_recovered_and_removed_with_no_state(cloud, new_operator):
    with leaving_nothing(cloud):
        deploy = new_operator().up(*phase(2))["deploy"]["id"]
        whole, heir = census(cloud), new_operator()
        assert "private key" in heir.run("recover", deploy, *phase(2), "--yes")
        accept.expect_settled(heir, phase(2))
        assert census(cloud) == whole
        new_operator().run("down", deploy, "--yes")
