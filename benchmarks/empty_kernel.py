"""A kernel that does nothing: what Jupyter's messages and ipykernel cost on their own."""

from typing import ClassVar

from ipykernel.kernelapp import IPKernelApp
from ipykernel.kernelbase import Kernel


class EmptyKernel(Kernel):
    implementation = "empty"
    implementation_version = "1"
    banner = ""
    language_info: ClassVar = {"name": "none"}

    async def do_execute(self, code, silent, *arguments, **options):
        return {
            "status": "ok",
            "execution_count": self.execution_count,
            "payload": [],
            "user_expressions": {},
        }


if __name__ == "__main__":
    IPKernelApp.launch_instance(kernel_class=EmptyKernel)
