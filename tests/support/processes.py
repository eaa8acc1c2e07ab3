import psutil


def alive_in(folder):
    """The processes that work in a test's scratch folder."""
    return [one.pid for one in psutil.process_iter(["cwd"]) if one.info["cwd"] == str(folder)]
