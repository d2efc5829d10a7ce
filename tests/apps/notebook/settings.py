from jupyter_server.auth import passwd

c = get_config()  # noqa: F821 (Jupyter defines it)

c.ServerApp.ip = "127.0.0.1"
c.ServerApp.port_retries = 0
c.ServerApp.allow_root = True
c.ServerApp.local_hostnames = ["localhost", "notebook.localhost", "notebook.test"]
c.PasswordIdentityProvider.hashed_password = passwd("correct horse 9", "sha256")
c.IdentityProvider.token = ""
c.FileContentsManager.delete_to_trash = False
c.LabApp.open_browser = False
c.LabApp.news_url = None
c.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
c.LabApp.extension_manager = "readonly"
