"""Signs that a polymer would be hard to make, or would not last."""

from rdkit import Chem

from polyrl_hf.chem.polymer import Polymer
from polyrl_hf.chem.reactions import pattern

_HALOGEN = "F,Cl,Br,I"
_BULKY = "[X4;H0;!$(C(F)(F)F);!$(S);!R;!$(*(a)a)]"
_TROGER = "[NX3;$(N1CNCcc1)]"
# Model-labelled, from general organic chemistry. Each is reactive, strained, or very hard to build.
UNSTABLE_GROUPS = {
    "peroxide or sulfenate": "O~[O,SX2]",
    "polysulfide": "[SX2]~[#16]",
    "halogen on a heteroatom": f"[!#6;!#0]~[{_HALOGEN}]",
    "iodide": "I",
    "acyl halide": f"[CX3](=[O,S,N])[{_HALOGEN}]",
    "anhydride": "[#6](=O)~[#8]~[#6]=O",
    "mixed anhydride or silyl ester": "[#6](=O)O[Si,Ge,P,S]",
    "alkyl bromide": "[CX4]Br",
    "activated alkyl chloride": "Cl[CX4;!$(CF)][$(C=*),a,O,N,S]",
    "alpha-fluoro alcohol or amine": "F[CX4][OH,NH2,NH1]",
    "N-N or N-O bond": "[#7;!$([N+](=O)[O-])]-,=[#7,#8]",
    "N-S or C-Si acyl bond": "[$([#7]-[SX2]),$(C(=O)[Si,Ge])]",
    "nitro group": "[N+](=O)[O-]",
    "cumulene": "*=[#6,#7]=*",
    "aldehyde": "[CX3;H1,H2]=O",
    "thiol or thiocarbonyl": "[SX1,SH]",
    "hydride": "[Si,Ge,P,B;!H0]",
    "silanol": "[Si,Ge][OH]",
    "silazane or silathiane": "[Si,Ge]-[#7,#16]",
    "bond between Si, Ge or P": "[Si,Ge,P]~[Si,Ge,P]",
    "multiple bond to silicon": "[Si,Ge]=,#,:*",
    "phosphine": "[#15;X3,X2]",
    "hypervalent sulfur": "[#16;X4,X5,X6;!$(S(=O)=O)]",
    "hemiacetal or aminal": "[CX4]([OH,NH2])[#7,#8,#16]",
    "orthoester": "[CX4](O)(O)[O,N]",
    "enol or ynol": "[$(C=C),$(C#C)][OH,NH2]",
    "heteroatom on an alkyne": f"C#C[O,N,S,{_HALOGEN}]",
    "cyanate, cyanamide or cyanohydrin": "N#C[$([O,N,S,Si,Ge,P]),$(C=O),$(C[OH])]",
    "carbonic or carbamic acid": "[O,#7]C(=O)[OH]",
    "unprotected imine": "C=[NH]",
    "1,2-dicarbonyl": "[#6](=O)[#6]=O",
    "strained ring": "[$([r3;!C]),$([r3,r4;X2,X3;#6]),$([CX2;R]),$([r4;O,N,Si,S])]",
    "medium ring": "[r{7-11}]",
    "two Troger's bases on one ring": f"{_TROGER}[$(c:c:c{_TROGER}),$(c:c:c:c{_TROGER})]",
    "sulfonate ester": "S(=O)(=O)O[#6]",
    "tertiary alkyl chloride": "ClC([#6])([#6])[#6]",
    "quinoid or antiaromatic ring": "[$(C1=CC=C1),$([#6]1(=[#6,#7,#8])[#6]=,:[#6][#6](=[#6,#7,#8])C=C1)]",
    "charged group": "[!+0;!$([+]~[-]);!$([-]~[+])]",
    "unusual element": "[!#0;!#1;!#6;!#7;!#8;!#9;!#14;!#15;!#16;!#17;!#32;!#35;!#53]",
    "two bulky groups on one ring bond": f"{_BULKY}-c:c-{_BULKY}",
}


def unstable_groups(polymer: Polymer) -> list[str]:
    """The names of those in the endless chain, so that a group that spans the cut counts too."""
    chain = polymer.chain(context=4)
    return [name for name, smarts in UNSTABLE_GROUPS.items() if holds(chain, pattern(smarts))]


def holds(chain: Chem.Mol, query: Chem.Mol) -> bool:
    """Whether the query matches real atoms of the chain, and not its end marks."""
    matches = chain.GetSubstructMatches(query)
    return any(all(chain.GetAtomWithIdx(index).GetAtomicNum() for index in match) for match in matches)


def sa_score(polymer: Polymer) -> float:
    """Ertl and Schuffenhauer's synthetic accessibility, from 1 (easy) to 10, of the methyl-capped dimer."""
    from rdkit.Contrib.SA_Score import sascorer

    return float(sascorer.calculateScore(polymer.oligomer(2)))
