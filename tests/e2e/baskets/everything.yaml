# Uses every resource type. Phase 1 sets things, phase 2 changes them, and phase 3 unsets them.
appname: everything
parameters:
- {name: phase, type: integer, default: 1}
values:
  set: ${{ phase < 3 }}
  tags: "${{ phase < 3 ? [{key: 'phase', value: phase}] : [] }}"
tags: ${{ values.tags }}

vpcs:
- name: main
  enable_dns_hostnames: ${{ values.set }}
  route_tables:
  - {name: public, routes: [{gateway: "#INTERNET"}]}
  - name: private
    routes:
    - {gateway: "#NAT"}
    - {destination_network: 192.0.2.0/24, gateway: "${{ ['#NAT', '#INTERNET', '#DENY'][phase - 1] }}"}
  subnets:
  - {name: a, ip_block: 10.0.0.0/24, route_table: public, map_public_ips: "${{ values.set }}"}
  - {name: b, ip_block: 10.0.1.0/24, route_table: public}
  - {name: c, ip_block: "10.0.2.0/${{ 23 + phase }}", route_table: "${{ ['private', 'public', null][phase - 1] }}"}
- {name: other, create_standard_subnets: false, create_internet_gateway: false}

firewall_rules:
- name: left
  vpc: main
  self_referencing: ${{ values.set }}
  rules:
  - {port: 1, sgs: [right]}
  - {port: 2, hosts: [10.1.2.3/8], comment: "${{ values.set ? format('phase %d', phase) : null }}"}
  - {port: "${{ phase }}", proto: udp, hosts: [10.0.0.0/8], egress: true}
- name: right
  vpc: main
  rules: [{proto: icmp, firewall_rules: [left]}]

msg_queues:
- name: jobs
  visibility_timeout: "${{ values.set ? 60 * phase : null }}"
  failqueue: "${{ values.set ? {create: true, retries_before_fail: phase} : null }}"
- {name: ordered, fifo: true, dedup: "${{ values.set }}"}

notifiers:
- name: events
  subscriptions: "${{ values.set ? [{resource: 'jobs'}, format('ops%d@example.test', phase)] : [] }}"

roles:
- name: worker
  can_assume: [{entity_type: service, entity_id: "${{ phase == 2 ? 'ecs-tasks' : 'lambda' }}.amazonaws.com"}]
  policies:
  - name: read
    permissions: ["${{ phase == 2 ? 'sqs:DeleteMessage' : 'sqs:ReceiveMessage' }}"]
    targets: [{identifier: jobs, type: msg_queue}]
  attachable_policies: "${{ values.set ? [{id: 'ReadOnlyAccess'}, {name: 'shared'}] : [] }}"
- name: shared
  bare_policies: true
  raw_policies:
  - logs: {Statement: [{Effect: Allow, Action: "logs:*", Resource: "arn:aws:logs:*:*:${{ phase }}"}]}

dnszones:
- name: Example.test.
  private: false
  records:
  - {name: "*.apps", type: A, target: "192.0.2.${{ phase }}"}
  - {name: "*.apps", type: A, target: 192.0.2.100}
  - {name: "@", type: TXT, target: 'say "hello"', ttl: "${{ values.set ? 60 * phase : null }}"}
  - {name: turn, type: "${{ phase == 2 ? 'CNAME' : 'A' }}", target: "${{ phase == 2 ? 'elsewhere.test' : '192.0.2.9' }}"}
  - {name: lb, type: CNAME, target: "${{ loadbalancers.front.dns_name }}"}
- {name: inside.test, vpcs: "${{ values.set ? ['main', 'other'] : ['other'] }}"}

loadbalancers:
- name: front
  vpc: {name: main, subnets: [a, b]}
  idle_timeout: "${{ values.set ? 100 * phase : null }}"
  connection_draining_timeout: "${{ values.set ? 10 * phase : null }}"
  add_firewall_rules: "${{ values.set ? ['left'] : [] }}"
  ingress_rules: [{port: 80, hosts: [0.0.0.0/0]}]
  healthcheck: "${{ values.set ? {target: format('HTTP:8080/%d', phase)} : null }}"
  listeners:
  - {lb_port: 80, lb_protocol: HTTP, instance_port: "${{ phase == 1 ? 8080 : 8081 }}"}
  dns_records: [{name: www, zone: Example.test.}]

server_pools:
- name: app
  min_size: ${{ [1, 2, 1][phase - 1] }}
  max_size: ${{ [1, 2, 1][phase - 1] }}
  platform: ubuntu
  vpc: {name: main, subnets: [a]}
  static_ip: {assign_ip: true}
  dns_records: [{zone: inside.test, target_type: private}]
  loadbalancers: [front]
  default_cooldown: "${{ values.set ? 100 * phase : null }}"
  termination_policies: "${{ [['OldestInstance', 'Default'], ['Default', 'OldestInstance'], []][phase - 1] }}"
  suspend_processes: "${{ [['AZRebalance'], ['all'], []][phase - 1] }}"
  canned_iam_policies: [AmazonSSMManagedInstanceCore]
  scale_with_alb_traffic: "${{ values.set ? 100 * phase : null }}"
  scaling_policies:
  - {name: simple, type: ChangeInCapacity, adjustment: "${{ phase }}"}
  schedule:
  - {action_name: night, recurrence: "0 ${{ phase }} * * *", desired_capacity: 1, time_zone: "${{ values.set ? 'Europe/Paris' : null }}"}
  - {action_name: past, start_time: 2020-01-01, desired_capacity: 1}
  basis:
    launch_template:
      size: "${{ phase == 2 ? 't4g.small' : 't3.small' }}"
      ebs_optimized: "${{ values.set ? true : null }}"

resources:
- name: raw-queue
  type: AWS::SQS::Queue
  properties:
    DelaySeconds: "${{ values.set ? phase : null }}"
    Tags: [{Key: queue, Value: "${{ msg_queues.jobs.name }}"}]
- name: raw-rule
  type: AWS::EC2::SecurityGroupIngress
  properties: {GroupId: "${{ firewall_rules.right.id }}", IpProtocol: 6, FromPort: 9, ToPort: 9, CidrIp: 10.9.9.9/16}

outputs:
  raw: ${{ resources["raw-queue"].Arn }}
  subnets: ${{ vpcs.main.public_subnets }}
