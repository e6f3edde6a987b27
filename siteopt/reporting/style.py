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
FONT_STACK = "Liberation Sans, Arimo, Arial, Helvetica, sans-serif"
"""The first four have the same widths. vl-convert measures text with the first, and PDFs are set in the second."""
SHADES = ("#FFF3D1", "#9CCBD8", "#0B4F82")
"""From none to all. They darken steadily, so they also read in grey."""
