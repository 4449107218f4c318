# A Ray cluster on AWS: a CPU head, and GPU workers that scale from zero. It has not been launched on a cloud.
# Before `ray up cluster.yaml`, set the region and replace each REPLACE. docs/cluster.md says what they must allow.
# `ray up` needs boto3 on your machine.
cluster_name: asag
max_workers: 8
idle_timeout_minutes: 5
auth_mode: token

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  head_image: rayproject/ray:2.61.0-py311-cpu
  worker_image: rayproject/ray:2.61.0-py311-gpu
  container_name: asag

head_node_type: head
available_node_types:
  head:
    # No CPUs are offered, so that no actor or trial lands on the head.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: REPLACE-head}
      # A group that Ray makes for you has SSH open to the world, whatever rules you add to it.
      SecurityGroupIds: &groups [sg-REPLACE]
      # It needs Docker, an NVIDIA driver and the NVIDIA Container Toolkit.
      ImageId: &image ami-REPLACE
      BlockDeviceMappings: &disk
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200}}
  gpu_spot:
    min_workers: 0
    max_workers: 8
    resources: {CPU: 8, GPU: 1}
    node_config:
      InstanceType: g5.2xlarge
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: REPLACE-worker}
      SecurityGroupIds: *groups
      ImageId: *image
      BlockDeviceMappings: *disk

file_mounts:
  ~/asag/pyproject.toml: pyproject.toml
  ~/asag/constraints.txt: constraints.txt

cluster_synced_files: []

setup_commands:
  - >-
    python -c "import tomllib; print(*tomllib.load(open('$HOME/asag/pyproject.toml', 'rb'))['project']['dependencies'],
    sep='\n')" > /tmp/requirements.txt
  - pip install -r /tmp/requirements.txt -c ~/asag/constraints.txt

head_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --head --port=6379 --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
