"""Secrets, laid out as Kubernetes mounts them."""


def mount_secrets(folder, **texts):
    """Each name is a link through `..data`, which is a link to a hidden folder."""
    (hidden := folder / "..2026_03_01_10_00_00.1").mkdir(parents=True)
    (folder / "..data").symlink_to(hidden.name)
    for name, text in texts.items():
        (hidden / name).write_text(text)
        (folder / name).symlink_to(f"..data/{name}")
    return folder
