"""A build's credentials go to its remote cache, and nowhere else."""
import json
import shutil

from harness import ProgramTest, add
from servers import S3, Mock, Nginx


class Builds(ProgramTest):
    """Every secret here has the word "hidden" in it."""

    def setUp(self):
        super().setUp()
        self.write_dumps(add())
        self.environment["CC"] = self.write_script(
            "cc", f'env >> {self.work}/environment.log; exec cc "$@"')

    def build_in_new_pod(self, *arguments, **env):
        """Returns whether it compiled."""
        shutil.rmtree(self.cache, ignore_errors=True)
        result = self.build("-l", "debug", "--json", *arguments, env=env)
        self.assertNotIn("hidden", result.stdout + result.stderr)
        self.assertIn("PATH=", (self.work / "environment.log").read_text())
        for folder in (self.work, self.cache, self.home, self.temporary):
            for path in filter(lambda path: path.is_file(), folder.rglob("*")):
                self.assertFalse(b"hidden" in path.read_bytes(), path)
        return json.loads(result.stdout)["from_remote"] == 0

    def test_a_password_in_the_url(self):
        url = Nginx(self, credentials=("user", "hidden")).url.replace("//", "//user:hidden@")
        self.assertTrue(self.build_in_new_pod("--remote-cache", url))
        self.assertFalse(self.build_in_new_pod(OP_COMPILER_REMOTE_CACHE=url))

    def test_s3_keys(self):
        self.environment.update(S3(self).environment, AWS_SESSION_TOKEN="hidden")
        self.assertTrue(self.build_in_new_pod("--remote-cache", "s3://bucket/kernels"))
        self.assertFalse(self.build_in_new_pod("--remote-cache", "s3://bucket/kernels"))

    def test_a_token_that_the_server_repeats(self):
        server = Mock(self, lambda request: request.reply(401, request.headers.as_bytes()))
        self.assertTrue(self.build_in_new_pod("--remote-cache", server.url,
                                              OP_COMPILER_REMOTE_TOKEN="hidden"))
        self.assertEqual(server.requests[0][2]["Authorization"], "Bearer hidden")

    def test_a_mistyped_command_line(self):
        url = Mock(self, lambda request: request.reply(404)).url.replace("//", "//user:hidden@")
        for words in (["--remote-cache", url + "?"], [f"--remote-cahce={url}"],
                      [f"--remote={url}"], ["--remote-cahce", url]):
            result = self.build(*words, status=2)
            self.assertNotIn("hidden", result.stdout + result.stderr)
