"""python-pptx reads its default presentation and notes from files beside its modules."""

from PyInstaller.utils.hooks import collect_data_files

datas = collect_data_files("pptx", includes=["templates/*"])
# It opens "pptx/oxml/../templates", so the directories of its modules must exist.
module_collection_mode = "pyz+py"
