"""Errors, as each protocol spells them."""

import json
from xml.sax.saxutils import escape


def error(call, code, status=400, message=None):
    message = message or code
    if "json" in call.protocol:
        return status, [("X-Amzn-ErrorType", code)], json.dumps({"__type": code, "message": message}).encode()
    body = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    if call.protocol == "ec2":
        body = f"<Response><Errors>{body}</Errors><RequestID>0</RequestID></Response>"
    elif call.service != "s3":
        body = f"<ErrorResponse>{body}</ErrorResponse>"
    return status, [], body.encode()


def throttled(call):
    by_service = {"s3": ("SlowDown", 503), "sqs": ("RequestThrottled", 403), "sns": ("Throttled", 429)}
    by_protocol = {
        "ec2": ("RequestLimitExceeded", 503),
        "json": ("ThrottlingException", 400),
        "rest-json": ("ThrottlingException", 429),
    }
    return error(call, *by_service.get(call.service, by_protocol.get(call.protocol, ("Throttling", 400))))
