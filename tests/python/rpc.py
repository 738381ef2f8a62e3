"""Calls from a plain grpcio client, with messages that protoc has compiled."""

import subprocess

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from .helpers import ROOT

PROTOS = (
    *("croupier", "selector", "curator", "history", "link", "replica"),
    *("modyn_selector", "modyn_storage"),
)
OPTIONS = [("grpc.max_receive_message_length", 2**27), ("grpc.enable_http_proxy", 0)]


def compile_methods(folder):
    """Returns each method by its name. Croupier's own have their service's before it."""
    compiled = folder / "descriptors"
    protoc = [ROOT / ".dev/envs/build/bin/protoc", "--include_imports", "-o", compiled]
    subprocess.check_call([*protoc, *(f"proto/{name}.proto" for name in PROTOS)], cwd=ROOT)
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file:
        pool.Add(file)
    return {
        method.full_name.removeprefix("croupier.v1.")
        if "modyn" not in name
        else method.name: method
        for name in PROTOS
        for service in pool.FindFileByName(f"proto/{name}.proto").services_by_name.values()
        for method in service.methods
    }


def call_method(address, method, messages):
    """Returns the answer or, for a stream, the list of answers."""
    request, response = map(
        message_factory.GetMessageClass, (method.input_type, method.output_type)
    )
    path = f"/{method.containing_service.full_name}/{method.name}"
    with grpc.insecure_channel(address, OPTIONS) as channel:
        stream = channel.stream_stream(path, request.SerializeToString, response.FromString)
        answers = list(stream(iter([request(**fields) for fields in messages])))
    return answers if method.server_streaming else answers[0]


def refusal(call, method, /, *messages, **fields):
    with pytest.raises(grpc.RpcError) as caught:
        call(method, *messages, **fields)
    return caught.value.code().name
