# A first basket: a few machines in a network of their own.
#
#   muster up THIS-FILE --sandbox      try it on the local emulator
#   muster nodes THIS-FILE --sandbox   see the machines
#   muster down THIS-FILE --sandbox    remove all of it
#
# Without --sandbox, the same commands use your AWS account, which bills for the machines.
appname: starter

# Set these with -p, as in `-p count=3`.
parameters:
- {name: count, type: integer, min: 1, max: 5, default: 2}
- {name: admin, default: 203.0.113.0/24, description: Who may reach SSH. Put your own address here}

vpcs:
- name: main
  # One public subnet in each zone, and no NAT gateway to pay for.
  route_tables:
  - name: public
    routes:
    - gateway: "#INTERNET"

server_pools:
- name: web
  min_size: ${{ count }}
  max_size: ${{ count }}
  # Each node keeps its name and its Elastic IP, even when its machine is replaced.
  node_name: web${{ node.index }}
  static_ip: {assign_ip: true}
  vpc: {name: main, subnet_pref: all_public}
  ingress_rules:
  - {port: 22, hosts: ["${{ admin }}"]}
  basis:
    launch_template: {size: t3.micro}

outputs:
  network: ${{ vpcs.main.id }}
