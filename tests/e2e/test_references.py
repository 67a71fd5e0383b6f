"""Baskets that refer to what others made, and Mu's own ways of writing them."""

from operators import WEB, leaving_nothing, only, our_vpc, the_group

GUEST = """
    appname: guest
    server_pools:
    - name: extra
      min_size: 1
      max_size: 1
      vpc: %s
      loadbalancers: [%s]
      basis: {launch_template: {size: t3.micro}}
"""


def test_another_deploys_entries_an_id_and_a_tag(cloud, muster):
    host = muster.up(*WEB)["deploy"]["id"]
    vpc, subnets = our_vpc(cloud)["VpcId"], set(the_group(cloud)["VPCZoneIdentifier"].split(","))
    balancer = only(cloud.client("elbv2").describe_load_balancers()["LoadBalancers"])["LoadBalancerName"]
    forms = [
        (f"{{name: main, deploy_id: {host}}}", "{name: front, deploy_id: '*'}"),
        (f"{{vpc-id: {vpc}}}", f"{{existing_load_balancer: {balancer}}}"),
        ("{tag: 'muster:address=vpcs.main/vpc'}", "{tag: {key: 'muster:app', value: web}}"),
    ]
    with leaving_nothing(cloud):
        basket = muster.write(GUEST % forms[0])
        muster.up(basket)
        groups = cloud.client("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
        assert [set(each["VPCZoneIdentifier"].split(",")) for each in groups] == [subnets, subnets]
        assert groups[0]["TargetGroupARNs"] == groups[1]["TargetGroupARNs"]
        assert not muster.changes(muster.write(GUEST % forms[1]))
        assert {action for action, _ in muster.changes(muster.write(GUEST % forms[2]))} <= {"update"}
        muster.run("down", basket, "--yes")


def test_an_ambiguous_reference_lists_its_matches(cloud, muster):
    tags = [{"ResourceType": "vpc", "Tags": [{"Key": "team", "Value": "red"}]}]
    made = [
        cloud.client("ec2").create_vpc(CidrBlock="10.0.0.0/16", TagSpecifications=tags)["Vpc"]["VpcId"]
        for _ in range(2)
    ]
    errors = muster.refuses(
        "up", muster.write("appname: a\nfirewall_rules: [{name: f, vpc: {tag: team=red}}]"), "--yes"
    )
    assert f"basket.yaml:2:33: error: 2 VPCs are tagged team=red: {', '.join(sorted(made))}" in errors


def test_a_basket_in_mus_style(cloud, muster):
    muster.write("- name: <%= $queue %>\n  visibility-timeout: 2 minutes\n", "queues.inc")
    muster.write(
        "[profile lab]\naws_access_key_id = AKIALAB\naws_secret_access_key = not-a-real-secret\n", ".aws/config"
    )
    basket = muster.write("""\
        ---
        appname: classic
        credentials: lab
        admins:
        - {name: Operations, email: ops@example.test}
        parameters:
        - {name: owner, default: nobody, prettyname: Owner}
        <% $queue = "inbox" %>
        msg-queues:
        <%= include("queues.inc") %>
        roles:
        - name: reader
          virtual-name: consumer
          optional-tags: no
          can-assume:
          - {entity-type: aws, entity-id: "<%= MU::Cloud::AWS.account_number %>"}
          iam-policies:
          - keep-dashes:
              Statement:
              - {Effect: Allow, Action: "sqs:*", Resource: "*", Condition: {StringEquals: {x-y: "${aws:username}"}}}
          dependencies: [{name: inbox, type: msg_queue}]
          tags: [{key: owner, value: <%= owner %>}]
    """)
    with leaving_nothing(cloud):
        muster.up(basket, "-p", "owner=A Team")
        iam = cloud.client("iam")
        role = iam.get_role(RoleName=only(iam.list_roles()["Roles"])["RoleName"])["Role"]
        assert role["AssumeRolePolicyDocument"]["Statement"][0]["Principal"] == {"AWS": "123456789012"}
        tags = {each["Key"]: each["Value"] for each in role["Tags"]}
        assert (tags["owner"], "muster:owner" in tags) == ("A Team", False)
        policy = iam.get_role_policy(RoleName=role["RoleName"], PolicyName="keep-dashes")["PolicyDocument"]
        assert policy["Statement"][0]["Condition"] == {"StringEquals": {"x-y": "${aws:username}"}}
        assert "Operations <ops@example.test>" in muster.run("status", basket)
        muster.run("down", basket, "--yes")
    assert {call.key for call in cloud.calls} == {"AKIALAB"}


def test_modules_deploy_side_by_side(cloud, muster):
    muster.write(
        """
        parameters: [{name: network}, {name: port, type: integer}]
        firewall_rules:
        - {name: inner, vpc: "${{ network }}", rules: [{port: "${{ port }}", sgs: [outer]}]}
        - {name: outer, vpc: "${{ network }}"}
        outputs: {group: "${{ firewall_rules.inner.id }}"}
        """,
        "parts/tier.yaml",
    )
    basket = muster.write("""
        appname: a
        vpcs: [{name: main, create_standard_subnets: false}]
        modules:
        - name: ${{ each.key }}
          for_each: {web: 80, db: 5432}
          source: parts/tier.yaml
          parameters: {network: main, port: "${{ each.value }}"}
        outputs: {db: "${{ modules.db.group }}"}
    """)
    with leaving_nothing(cloud):
        group = muster.up(basket)["outputs"]["db"]
        found = only(cloud.client("ec2").describe_security_groups(GroupIds=[group])["SecurityGroups"])
        assert only(found["IpPermissions"])["FromPort"] == 5432
        muster.run("down", basket, "--yes")
