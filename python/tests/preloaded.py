"""A WSGI application that holds ranges before gunicorn forks."""

import json
import os

import idmint

ids = idmint.Client([os.environ["NODE_URL"]])
ids.next("demo")


def app(environ, start_response):
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps({"pid": os.getpid(), "id": ids.next("demo")}).encode()]
