"""An S3 server that allows only what a policy scoped to one prefix allows. It makes its own bucket."""

from urllib.parse import parse_qs

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import run_simple
from werkzeug.test import Client

from tests.cluster.jobs import BUCKET, PORT, PREFIX

_DENIED = b"<Error><Code>AccessDenied</Code><Message>Outside the prefix</Message></Error>"


def is_allowed(request):
    query = parse_qs(request["QUERY_STRING"], keep_blank_values=True)
    key = request["PATH_INFO"].removeprefix(f"/{BUCKET}").lstrip("/") or query.get("prefix", [""])[0]
    # A request to delete several objects names them in its body.
    return key.startswith(f"{PREFIX}/") or "delete" in query


def serve():
    s3 = DomainDispatcherApplication(create_backend_app)
    assert Client(s3).put(f"/{BUCKET}", base_url=f"http://127.0.0.1:{PORT}").status_code == 200

    def guarded(request, respond):
        if is_allowed(request):
            return s3(request, respond)
        respond("403 Forbidden", [("Content-Type", "application/xml")])
        return [_DENIED]

    run_simple("0.0.0.0", PORT, guarded, threaded=True)


if __name__ == "__main__":
    serve()
