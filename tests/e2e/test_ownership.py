"""Nothing of anyone else's is touched, and nothing of ours is left."""

import pytest

import faults
from census import census
from operators import WIDE, WORKSHOP, leaving_nothing, only, our_vpc

SEATS = WORKSHOP, "-p", "seats=1"
GROUPS = """
    appname: groups
    vpcs: [{name: main, subnets: [{name: a, ip_block: 10.0.0.0/24}]}]
    firewall_rules:
    - {name: left, vpc: main, rules: [{port: 1, sgs: [right]}]}
    - {name: right, vpc: main, rules: [{port: 1, sgs: [left]}]}
"""


def in_vpc(cloud, listing, result):
    filters = [{"Name": "vpc-id", "Values": [our_vpc(cloud)["VpcId"]]}]
    return getattr(cloud.client("ec2"), listing)(Filters=filters)[result]


def test_a_foreign_interface_is_named_and_left_alone(cloud, muster):
    ec2, basket = cloud.client("ec2"), muster.write(GROUPS)
    with leaving_nothing(cloud):
        muster.up(basket)
        subnet = only(in_vpc(cloud, "describe_subnets", "Subnets"))["SubnetId"]
        groups = in_vpc(cloud, "describe_security_groups", "SecurityGroups")
        left = only(each["GroupId"] for each in groups if each["GroupName"].endswith("LEFT"))
        made = ec2.create_network_interface(SubnetId=subnet, Groups=[left])["NetworkInterface"]["NetworkInterfaceId"]
        errors = muster.fails("down", basket, "--yes")
        assert f"{left} is held by network interface {made}" in errors
        assert "firewall_rules.right" not in errors.split("Left behind:")[1]
        ec2.delete_network_interface(NetworkInterfaceId=made)
        muster.run("down", basket, "--yes")


def test_a_foreign_record_is_ignored_by_up_and_named_by_down(cloud, muster):
    dns = cloud.client("route53")
    muster.up(*SEATS)
    zone = only(dns.list_hosted_zones()["HostedZones"])["Id"]
    record = {"Name": "theirs.workshop.test", "Type": "A", "TTL": 1, "ResourceRecords": [{"Value": "192.0.2.1"}]}
    dns.change_resource_record_sets(
        HostedZoneId=zone, ChangeBatch={"Changes": [{"Action": "CREATE", "ResourceRecordSet": record}]}
    )
    assert not muster.changes(*SEATS)
    assert "the A record theirs.workshop.test" in muster.fails("down", WORKSHOP, "--yes")
    left = dns.list_resource_record_sets(HostedZoneId=zone)["ResourceRecordSets"]
    assert [each["Name"] for each in left if each["Type"] == "A"] == ["theirs.workshop.test."]


def test_a_server_side_filter_is_not_trusted(cloud, new_operator):
    def drop_filters(request, inwards):
        kept = b"&".join(part for part in request.body.split(b"&") if not part.startswith(b"Filter"))
        request.headers.replace_header("Content-Length", str(len(kept))) if kept else None
        return inwards(request._replace(body=kept))

    new_operator().up(*SEATS, "--env", "neighbour")
    with leaving_nothing(cloud):
        ours = new_operator()
        cloud.injected.append(drop_filters)
        ours.up(*SEATS)
        ours.run("down", WORKSHOP, "--yes")


def test_an_object_that_lost_its_tags_is_not_deleted_until_up_restores_them(cloud, muster):
    basket = muster.write(
        "{appname: a, vpcs: [{name: main, create_standard_subnets: false, create_internet_gateway: false}]}"
    )
    with leaving_nothing(cloud):
        muster.up(basket)
        vpc = our_vpc(cloud)["VpcId"]
        cloud.client("ec2").delete_tags(Resources=[vpc], Tags=[{"Key": "muster:deploy"}])
        assert f"{vpc} is not tagged as this deploy's" in muster.refuses("down", basket, "--yes")
        assert muster.changes(basket) == {("update", "vpcs.main/vpc")}
        muster.up(basket)
        muster.run("down", basket, "--yes")


def test_a_twin_is_shown_and_removed(cloud, muster):
    muster.up(*SEATS)
    whole, tags = census(cloud), our_vpc(cloud)["Tags"]
    cloud.client("ec2").create_vpc(CidrBlock="10.30.0.0/16", TagSpecifications=[{"ResourceType": "vpc", "Tags": tags}])
    assert "it is a duplicate" in muster.run("up", *SEATS, "--yes")
    assert census(cloud) == whole


def test_what_leaves_the_basket_is_removed(cloud, muster):
    muster.up(WIDE, "-p", "services=1")
    with leaving_nothing(cloud):
        muster.up(WIDE, "-p", "services=3")
        muster.up(WIDE, "-p", "services=1")


def test_drift_is_shown_and_repaired(cloud, muster):
    sqs, basket = cloud.client("sqs"), (WIDE, "-p", "services=2")
    muster.up(*basket)
    changed, deleted = sorted(sqs.list_queues()["QueueUrls"])
    sqs.set_queue_attributes(QueueUrl=changed, Attributes={"DelaySeconds": "7"})
    sqs.delete_queue(QueueUrl=deleted)
    status, output, _ = muster.attempt("status", WIDE, "--detailed-exitcode")
    assert status == 2
    assert 'DelaySeconds: applied 0, now "7"' in output
    assert "msg_queues.svc-1: queue is missing" in output
    muster.up(*basket)
    assert "No drift." in muster.run("status", WIDE)


def test_a_queue_that_no_listing_shows_yet_is_still_removed(cloud, muster):
    with leaving_nothing(cloud):
        cloud.injected += [faults.rewrite("sqs:ListQueues", r"(?s)^.*$", "{}"), faults.lose_reply("sqs:CreateQueue")]
        muster.up(WIDE, "-p", "services=2")
        muster.run("down", WIDE, "--yes")


def test_several_regions_and_no_state(cloud, new_operator):
    first = new_operator()
    basket = first.write("""
        appname: spread
        region: eu-west-1
        vpcs:
        - {name: here, create_standard_subnets: false}
        - {name: there, create_standard_subnets: false, region: ap-south-1}
        msg_queues: [{name: q, region: ap-south-1}]
    """)
    with leaving_nothing(cloud, "eu-west-1", "ap-south-1"):
        deploy = first.up(basket)["deploy"]["id"]
        assert our_vpc(cloud, "ap-south-1")["CidrBlock"] == "10.1.0.0/16"
        stranger = new_operator()
        assert deploy in stranger.refuses("down", basket, "--yes")
        assert only(stranger.json("list", "--cloud"))["regions"] == ["ap-south-1", "eu-west-1"]
        stranger.run("down", deploy, "--yes")


@pytest.mark.parametrize("taken", [False, True])
def test_bare_names_never_take_over_anothers_object(cloud, muster, taken):
    basket = muster.write("{appname: a, scrub_mu_isms: true, msg_queues: [{name: orders}], notifiers: [{name: news}]}")
    if taken:
        cloud.client("sqs").create_queue(QueueName="orders")
        assert "already a queue named orders" in muster.refuses("up", basket, "--yes")
        return
    with leaving_nothing(cloud):
        muster.up(basket)
        assert only(cloud.client("sqs").list_queues()["QueueUrls"]).endswith("/orders")
        muster.run("down", basket, "--yes")
