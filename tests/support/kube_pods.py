"""Pods on a real API server. It has no kubelet, so each pod's command is run here, as the pod would run it."""

import json
import os
import subprocess
import sys
from base64 import b64decode
from pathlib import Path

NAMESPACE = "/api/v1/namespaces/nodeledger"
# Stands for the image's command. The paths of a pod's login are fixed in the kubernetes client.
_COMMAND = f"""#!{sys.executable}
import os
from kubernetes.config import incluster_config
from nodeledger.__main__ import run
for name in ("SERVICE_TOKEN_FILENAME", "SERVICE_CERT_FILENAME"):
    setattr(incluster_config, name, os.environ["POD_ROOT"] + getattr(incluster_config, name))
run()
"""


def kubectl(server, *arguments):
    command = ["kubectl", f"--kubeconfig={server.kubeconfig}", "--cache-dir=cache", "-n", "nodeledger", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")  # Pod Security's objections to a CronJob are warnings.
    return done.stdout


def rights(server, account):
    """Each (verb, resource, name) that the account has beyond what every logged-in account has."""

    def held_by(name):
        Path("review.json").write_text(json.dumps({"spec": {"namespace": "nodeledger"}}))
        user = f"--as=system:serviceaccount:nodeledger:{name}"
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        rules = json.loads(kubectl(server, user, "create", "--raw", path, "-f", "review.json"))["status"]
        return {
            (verb, resource, name)
            for rule in rules["resourceRules"]
            for verb in rule["verbs"]
            for resource in rule["resources"]
            for name in rule.get("resourceNames", [None])
        }

    return held_by(account) - held_by("anyone")


def pod_process(server, workload, root):
    """Have the server admit the pod of `cronjob/NAME` or `deployment/NAME`, and lay its files out under `root`.

    Returns the keywords for `subprocess` that run it. A claim is the folder of its name in the working directory.
    """
    spec = json.loads(kubectl(server, "get", workload, "-ojson"))["spec"]
    draft = {"metadata": {"name": "pod"}, "spec": spec.get("jobTemplate", {"spec": spec})["spec"]["template"]["spec"]}
    pod = server.create(f"{NAMESPACE}/pods?dryRun=All", draft)["spec"]
    [container], volumes = pod["containers"], {volume["name"]: volume for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        _mount(server, pod, volumes[mount["name"]], Path(f"{root}{mount['mountPath']}"))
    variables = {}
    for source in container.get("envFrom", []):
        if "configMapRef" in source:
            variables |= server.get(f"{NAMESPACE}/configmaps/{source['configMapRef']['name']}")["data"]
        elif not source["secretRef"].get("optional"):
            variables |= _secret(server, source["secretRef"]["name"])
    variables |= {each["name"]: each["value"] for each in container.get("env", [])}
    variables = {name: f"{root}{value}" if value.startswith("/") else value for name, value in variables.items()}
    variables |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(server.port)}
    (root / "nodeledger").write_text(_COMMAND)
    (root / "nodeledger").chmod(0o755)
    return {
        "args": [*container.get("command", ["nodeledger"]), *container.get("args", [])],
        "env": os.environ | variables | {"POD_ROOT": str(root), "PATH": f"{root}:{os.environ['PATH']}"},
        "cwd": root / "tmp",
        "text": True,
    }


def _mount(server, pod, volume, folder):
    folder.parent.mkdir(parents=True, exist_ok=True)
    if claim := volume.get("persistentVolumeClaim"):
        kept = Path(server.get(f"{NAMESPACE}/persistentvolumeclaims/{claim['claimName']}")["metadata"]["name"])
        kept.mkdir(exist_ok=True)
        folder.symlink_to(kept.absolute())
        return
    files = {}
    if "configMap" in volume:
        files = server.get(f"{NAMESPACE}/configmaps/{volume['configMap']['name']}")["data"]
    elif "secret" in volume:
        files = _secret(server, volume["secret"]["secretName"])
    elif "projected" in volume:
        token = kubectl(server, "create", "token", pod["serviceAccountName"])
        files = {"token": token, "ca.crt": server.ca.read_text()}
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_text(content)


def _secret(server, name):
    return {key: b64decode(value).decode() for key, value in server.get(f"{NAMESPACE}/secrets/{name}")["data"].items()}
