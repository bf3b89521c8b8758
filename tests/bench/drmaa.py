"""The few calls of DRMAA 1 that are timed, from the library that DRMAA_LIBRARY_PATH names."""

import ctypes
import os
from pathlib import Path

SIZE = ctypes.c_size_t(1024)
FOREVER = ctypes.c_long(-1)


class Session:
    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
        self.call("init", None)

    def call(self, name: str, *arguments: object) -> None:
        complaint = ctypes.create_string_buffer(SIZE.value)
        failed = self.library[f"drmaa_{name}"](*arguments, complaint, SIZE)
        assert not failed, f"drmaa_{name}: {complaint.value.decode()}"

    def template(self, command: Path, **attributes: str) -> ctypes.c_void_p:
        template = ctypes.c_void_p()
        self.call("allocate_job_template", ctypes.byref(template))
        for name, value in {
            "remote_command": str(command),
            "output_path": ":/dev/null",
            **attributes,
        }.items():
            self.call("set_attribute", template, f"drmaa_{name}".encode(), value.encode())
        return template

    def run_job(self, template: ctypes.c_void_p) -> bytes:
        job = ctypes.create_string_buffer(SIZE.value)
        self.call("run_job", job, SIZE, template)
        return job.value

    def run_held(self, command: Path, count: int) -> None:
        template = self.template(command, js_state="drmaa_hold")
        for _ in range(count):
            self.run_job(template)

    def job_ps(self, job: bytes) -> None:
        self.call("job_ps", job, ctypes.byref(ctypes.c_int()))

    def run_and_wait(self, command: Path) -> None:
        job, ended = self.run_job(self.template(command)), ctypes.create_string_buffer(SIZE.value)
        self.call("wait", job, ended, SIZE, ctypes.byref(ctypes.c_int()), FOREVER, None)


def session() -> Session | None:
    library = os.environ.get("DRMAA_LIBRARY_PATH")
    return Session(library) if library else None
