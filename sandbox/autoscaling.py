"""Makes moto's Auto Scaling keep what it is told, and obey suspended processes."""

from typing import Any

from moto.autoscaling.exceptions import ValidationError
from moto.autoscaling.models import AutoScalingBackend, FakeAutoScalingGroup
from moto.autoscaling.responses import AutoScalingResponse
from moto.core.responses import EmptyResult

from sandbox.patching import Function, define, wrap

# The parameters that moto drops, or replaces when they are zero.
SETTINGS = {
    "DefaultCooldown": "default_cooldown",
    "HealthCheckGracePeriod": "health_check_grace_period",
    "TerminationPolicies": "termination_policies",
}


def _group(response: Any) -> Any:
    name = response._get_param("AutoScalingGroupName")
    if name not in response.autoscaling_backend.autoscaling_groups:
        raise ValidationError(f"AutoScalingGroup name not found - {name}")
    return response.autoscaling_backend.autoscaling_groups[name]


def _keep_settings(original: Function, response: Any) -> Any:
    result = original(response)
    for parameter, attribute in SETTINGS.items():
        if (value := response._get_param(parameter)) is not None:
            setattr(_group(response), attribute, value)
    return result


def _update(original: Function, group: Any, **settings: Any) -> None:
    """New limits move the desired capacity into range. moto goes by the number of members instead."""
    if settings["desired_capacity"] is None:
        least = group.min_size if settings["min_size"] is None else settings["min_size"]
        most = group.max_size if settings["max_size"] is None else settings["max_size"]
        settings["desired_capacity"] = min(max(group.desired_capacity, least), most)
    original(group, **settings)


def _file_under_group(table: str, parameter: str) -> Function:
    """moto keeps one policy or action of each name for the whole region."""

    def put(original: Function, response: Any) -> Any:
        group, name = _group(response), response._get_param(parameter)
        result = original(response)
        entries = getattr(response.autoscaling_backend, table)
        entries[group.name, name] = entries.pop(name)
        return result

    return put


def _delete_from_group(table: str, parameter: str) -> Function:
    def delete(response: Any) -> Any:
        key = _group(response).name, response._get_param(parameter)
        if getattr(response.autoscaling_backend, table).pop(key, None) is None:
            raise ValidationError(f"{parameter} not found")
        return EmptyResult()

    return delete


def _delete_group(original: Function, response: Any) -> Any:
    """A group takes its policies, its actions and even its protected members with it."""
    group, backend = _group(response), response.autoscaling_backend
    if members := [each.instance_id for each in group.instance_states]:
        backend.ec2_backend.terminate_instances(members)
    group.instance_states, group.target_group_arns = [], []
    for entries in (backend.policies, backend.scheduled_actions):
        for key in [key for key in entries if key[0] == group.name]:
            del entries[key]
    return original(response)


def _launch(original: Function, group: Any, *arguments: Any) -> None:
    if "Launch" not in group._suspended_processes:
        original(group, *arguments)


def _resume(original: Function, backend: Any, name: str, processes: list[str]) -> None:
    original(backend, name, processes)
    group = backend.autoscaling_groups[name]
    group.set_desired_capacity(group.desired_capacity)


def _notice_terminated(backend: Any, instance_ids: list[str]) -> None:
    """With health checks suspended, a group goes on counting a machine that is gone."""
    for group in backend.autoscaling_groups.values():
        if not {"HealthCheck", "ReplaceUnhealthy"} & set(group._suspended_processes):
            group.instance_states = [each for each in group.instance_states if each.instance_id not in instance_ids]
            group.set_desired_capacity(group.desired_capacity)


def _terminate_member(original: Function, backend: Any, instance_id: str, should_decrement: bool) -> Any:
    found = backend.describe_auto_scaling_instances([instance_id])
    if not found:
        raise ValidationError(f"Instance Id not found - No managed instance found for instance ID: {instance_id}")
    group = found[0].auto_scaling_group
    if should_decrement and group.desired_capacity <= group.min_size:
        raise ValidationError("Terminating instance without replacement will violate group's min size constraint.")
    return original(backend, instance_id, should_decrement)


def install() -> None:
    for action in ("create_auto_scaling_group", "update_auto_scaling_group"):
        wrap(AutoScalingResponse, action, _keep_settings)
    for put, delete, table, parameter in (
        ("put_scaling_policy", "delete_policy", "policies", "PolicyName"),
        ("put_scheduled_update_group_action", "delete_scheduled_action", "scheduled_actions", "ScheduledActionName"),
    ):
        wrap(AutoScalingResponse, put, _file_under_group(table, parameter))
        define(AutoScalingResponse, delete, _delete_from_group(table, parameter))
    wrap(AutoScalingResponse, "delete_auto_scaling_group", _delete_group)
    wrap(FakeAutoScalingGroup, "update", _update)
    wrap(FakeAutoScalingGroup, "replace_autoscaling_group_instances", _launch)
    wrap(AutoScalingBackend, "resume_processes", _resume)
    wrap(AutoScalingBackend, "terminate_instance", _terminate_member)
    define(AutoScalingBackend, "notify_terminate_instances", _notice_terminated)
