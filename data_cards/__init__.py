"""The data cards, installed as prostate_wb.cards."""
