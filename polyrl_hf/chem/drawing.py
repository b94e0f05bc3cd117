"""Pictures of repeat units."""

from collections.abc import Mapping

from rdkit import Chem
from rdkit.Chem import rdCoordGen, rdDepictor, rdMolDescriptors
from rdkit.Chem.Draw import rdMolDraw2D

Colour = tuple[float, float, float]


def draw(smiles: str, size: tuple[int, int] = (420, 240), colours: Mapping[int, Colour] | None = None) -> str:
    """An SVG element. A wavy line marks each chain end, and `colours` shades atoms by their place in the SMILES."""
    mol = Chem.MolFromSmiles(smiles)
    if bridged := rdMolDescriptors.CalcNumBridgeheadAtoms(mol):  # slower, but it keeps a triptycene's blades apart
        rdCoordGen.AddCoords(mol)
    if not bridged or _has_collapsed_bond(mol):
        rdDepictor.Compute2DCoords(mol)
    rdDepictor.NormalizeDepiction(mol)
    canvas = rdMolDraw2D.MolDraw2DSVG(*size, -1, -1, True)
    options = canvas.drawOptions()
    options.dummiesAreAttachments = True
    options.clearBackground = False
    options.bondLineWidth = 1.3
    options.minFontSize = 8
    options.fixedBondLength = 26
    if colours:
        options.useBWAtomPalette()
    canvas.DrawMolecule(
        mol, highlightAtoms=list(colours or ()), highlightAtomColors=dict(colours or {}), highlightBonds=[]
    )
    canvas.FinishDrawing()
    svg = canvas.GetDrawingText()
    return svg[svg.index("<svg") :]


def _has_collapsed_bond(mol: Chem.Mol) -> bool:
    """CoordGen can put both atoms on one spot. RDKit then draws a chain end's wavy line until memory runs out."""
    lengths = Chem.Get3DDistanceMatrix(mol, force=True)[Chem.GetAdjacencyMatrix(mol) > 0]
    return not (lengths > 0.1).all()
