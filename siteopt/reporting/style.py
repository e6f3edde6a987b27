"""Colours and type. The palette is Okabe and Ito's, which all common kinds of colour vision can tell apart."""

BLUE, ORANGE, GREEN, VERMILION, PINK, SKY, YELLOW = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
)
INK, MUTED, GREY, RULE, PAPER = "#1B2733", "#566370", "#9AA5AF", "#DDE2E6", "#F3F5F7"
PALETTE = (BLUE, ORANGE, GREEN, VERMILION, SKY, PINK, YELLOW, GREY)
FONT = "Liberation Sans"
"""It comes with vl-convert."""
FONT_STACK = f"{FONT}, Arial, Helvetica, sans-serif"
