import asyncio
import contextlib
import ssl
import subprocess
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from temporalio.api.operatorservice.v1 import ListSearchAttributesRequest

from activities.portable.home import Home
from domain.core.errors import ScholarError
from tests.servers.temporal import Temporal
from workers.engine import connect, ui_url
from workers.settings import Settings, TemporalSettings
from workers.stack.ports import LOOPBACK, free_ports
from workers.stack.temporal import SEARCH_ATTRIBUTES


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    # What a first start leaves when it is killed before the tables exist.
    (folder / "temporal").mkdir()
    (folder / "temporal" / "store.sqlite").touch()
    with Temporal(folder) as daemon:
        server = daemon.server
        create = ["operator", "namespace", "create", "-n", "lab", "--address", server.address]
        subprocess.run([server.program, *create], check=True, env=server.environment)
        yield server


def using(**temporal):
    return Settings(temporal=TemporalSettings(**temporal))


async def test_an_existing_server_is_given_the_search_attributes(server, tmp_path):
    client = await connect(Home(tmp_path), using(address=server.address, namespace="lab"))
    request = ListSearchAttributesRequest(namespace="lab")
    known = await client.operator_service.list_search_attributes(request)
    assert set(known.custom_attributes) == set(SEARCH_ATTRIBUTES)


async def test_a_missing_namespace_is_named(server, tmp_path):
    with pytest.raises(ScholarError, match=r"INVALID_SETTINGS.*no namespace `labs`"):
        await connect(Home(tmp_path), using(address=server.address, namespace="labs"))


async def test_with_no_server_the_error_says_what_to_do(tmp_path):
    with pytest.raises(ScholarError, match=r"STACK_UNAVAILABLE.*`scholar up`"):
        await connect(Home(tmp_path), Settings())
    address = f"{LOOPBACK}:{free_ports([(LOOPBACK, 0)])[0]}"
    with pytest.raises(ScholarError, match=rf"STACK_UNAVAILABLE.*{address}"):
        await connect(Home(tmp_path), using(address=address, connect_timeout=0.1))


def test_an_existing_server_has_a_ui_only_if_the_profile_names_it(tmp_path):
    home = Home(tmp_path)
    assert ui_url(home, Settings()) is None
    assert ui_url(home, using(address="lab:7233")) is None
    assert ui_url(home, using(address="lab:7233", ui_url="https://lab/ui/")) == "https://lab/ui"


@pytest.fixture
async def guarded(server, tmp_path):
    """The server behind TLS that wants our certificate."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=temporal.lab")
    span = (now - timedelta(days=1), now + timedelta(days=1))
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, *span).add_extension(
        x509.SubjectAlternativeName([x509.DNSName("temporal.lab")]), critical=False
    )
    pem = tmp_path / "profiles" / "local" / "lab.pem"
    pem.parent.mkdir(parents=True)
    pem.write_bytes(
        certificate.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
        + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=pem)
    tls.load_cert_chain(pem)
    tls.set_alpn_protocols(["h2"])
    tls.verify_mode = ssl.CERT_REQUIRED

    async def pipe(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while chunk := await reader.read(2**16):
                writer.write(chunk)

    async def forward(reader, writer):
        theirs, ours = await asyncio.open_connection(LOOPBACK, server.port)
        await asyncio.gather(pipe(reader, ours), pipe(theirs, writer))

    proxy = await asyncio.start_server(forward, LOOPBACK, 0, ssl=tls)
    yield f"{LOOPBACK}:{proxy.sockets[0].getsockname()[1]}"
    proxy.close()


async def test_a_server_behind_tls_gets_our_certificate_and_key(guarded, tmp_path):
    home, secure = Home(tmp_path), {"address": guarded, "connect_timeout": 0.1}
    secure |= {"ca_file": "lab.pem", "cert_file": "lab.pem", "server_name": "temporal.lab"}
    for lacking in ("ca_file", "cert_file", "server_name"):
        with pytest.raises(ScholarError, match=r"STACK_UNAVAILABLE.*TLS"):
            await connect(home, using(**secure | {lacking: None}))
    with pytest.raises(ScholarError, match=r"INVALID_SETTINGS.*LAB_KEY"):
        await connect(home, using(**secure, api_key_env="LAB_KEY"))

    (home.profiles / "local" / ".env").write_text("LAB_KEY=planted\n")
    client = await connect(home, using(**secure, api_key_env="LAB_KEY"))
    assert (client.api_key, (await client.count_workflows()).count) == ("planted", 0)
