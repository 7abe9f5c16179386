"""Hand the metadata in settings.ini to setuptools."""

from configparser import ConfigParser

from setuptools import find_packages, setup

parser = ConfigParser()
parser.read("settings.ini", encoding="utf-8")
settings = parser["DEFAULT"]
shipped = {"cards": "data_cards", "workbench": "nbs/workbench", "jobs": "nbs/jobs", "sweeps": "sweeps"}
folders = {f"prostate_wb.{name}": folder for name, folder in shipped.items()}
patterns = ["*.md", "*.ipynb", "*.yaml", "labconfig/*.json"]

setup(
    version=settings["version"],
    description=settings["description"],
    author=settings["author"],
    keywords=settings["keywords"].split(),
    python_requires=f">={settings['min_python']}",
    install_requires=settings["requirements"].split(),
    extras_require={extra: settings[f"{extra}_requirements"].split() for extra in ("dev", "itk")},
    entry_points={"console_scripts": settings["console_scripts"].split()},
    packages=[*find_packages(include=["prostate_wb*"]), *folders],
    package_dir=folders,
    package_data={"prostate_wb": ["py.typed", "weights/*.safetensors"], **dict.fromkeys(folders, patterns)},
)
