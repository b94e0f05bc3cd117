"""Polymerisations, as templates that `reactions` runs forwards and `routes` backwards.

Patterns are SMARTS under the MDL aromaticity model, in which only benzene-like rings are aromatic.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Role:
    """What a monomer does: its reactive `group` becomes the chain's `link`.

    A link with both `[1*]` and `[2*]` is the whole repeat's backbone. Otherwise the monomer has the group twice, once
    for each end. In a ladder, `[3*]` and `[4*]` are the second strand. Monomers that hold `spoiler` do not
    qualify. Where `group` allows a choice, `usual` is the one to propose.
    """

    name: str
    group: str
    link: str
    spoiler: str = ""
    usual: str = ""

    @property
    def sites(self) -> int:
        return 1 if "[2*]" in self.link else 2


_AMINE = "[NX3;H2;!$(NC=O)]"
_ACID = "C(=O)[OH]"
_PROTIC = "[$([OH]),$([NH2]),$([SH])]"
_CARBON = "[#6;!$(C=[O,N]):1]"
_SULFONYL = "$(c1ccc(S(=O)=O)cc1)"
_ACTIVATED = "$(c1ccc([$(C=[O,N]),$(P=O),$(C#N),$(c1c(F)cccc1F)])cc1),$(c:cC#N),$(c:n)"
_WITHDRAWING = "[n,$(cC#N),$(cS(=O)=O),$(cC=O),$(cC(F)(F)F),$(c(:n)(:c):c)]"
# Fluoride leaves an arene only from a position that is ortho or para to a withdrawing group.
_LEAVES = f"c;$(c:{_WITHDRAWING}),$(c1:a:a:{_WITHDRAWING}:a:a1)"

DIANHYDRIDE = Role("dianhydride", "[O:2]=[C:1]-[O;R:5]-[C:3]=[O:4]", "[O:2]=[C:1]-[N:5]([1*])-[C:3]=[O:4]", _PROTIC)
IMIDE_DIAMINE = Role("diamine", f"{_CARBON}[NH2]", f"{_CARBON}[1*]")
DIAMINE = Role("diamine", f"{_CARBON}[NH2:2]", f"{_CARBON}[NH1:2][1*]", _ACID)
DIACID = Role("diacid", "[#6:3][C:1](=[O:2])[OH]", "[#6:3][C:1](=[O:2])[1*]", f"[$({_AMINE}),$([OH][#6;!$(C=O)])]")
AZOLE_DIACID = Role("diacid", "[#6:1]C(=O)[OH]", "[#6:1][1*]", DIACID.spoiler)
DIOL = Role("diol", f"{_CARBON}[OH:2]", f"{_CARBON}[OH0:2][1*]", f"[$({_AMINE}),$({_ACID})]")
BISPHENOL = Role("bisphenol", "[c:1][OH:2]", "[c:1][OH0:2][1*]", DIOL.spoiler)
PHOSGENE = Role("phosgene", "Cl[C:1](=[O:2])Cl", "[1*][C:1](=[O:2])[2*]")
DIISOCYANATE = Role("diisocyanate", "[#6:1][NH0:2]=[C:3]=[O:4]", "[#6:1][NH1:2]-[C:3](=[O:4])[1*]", _PROTIC)
SULFONE_DIHALIDE = Role(
    "sulfone dihalide", f"[c;{_SULFONYL}:1][F,Cl]", f"[c;{_SULFONYL}:1][1*]", _PROTIC, usual="[c:1]Cl"
)
DIFLUORIDE = Role("activated difluoride", f"[c;{_ACTIVATED}:1]F", f"[c;{_ACTIVATED}:1][1*]", _PROTIC)
AMINOPHENOL = Role("bis(o-aminophenol)", "[NH2:1][c:2]:[c:3][OH:4]", "[NH0:1]1-[c:2]:[c:3]-[OH0:4]-C=1[1*]")
TETRAAMINE = Role("tetraamine", "[NH2:1][c:2]:[c:3][NH2:4]", "[NH0:1]1-[c:2]:[c:3]-[NH1:4]-C=1[1*]")
BISCATECHOL = Role("biscatechol", "[OH:1][c:2]:[c:3][OH:4]", "[1*][OH0:1][c:2]:[c:3][OH0:4][3*]", _AMINE)
TETRAFLUORIDE = Role(
    "tetrafluoroarene", f"F[{_LEAVES}:1]:[{_LEAVES}:2]F", f"[1*][{_LEAVES}:1]:[{_LEAVES}:2][3*]", _PROTIC
)
ORTHO_DIAMINE = Role("aromatic diamine", "[NH2][c:1]:[cH1:2]", "[1*][c:1]:[cH0:2][3*]", "[OH]")
METHYLAL = Role("dimethoxymethane", "[CH3]O[CH2:1]O[CH3]", "[1*]N([CH2][4*])[CH2:1]N([2*])[CH2][3*]")
ACETYLENE = Role("acetylene", "[C:1]#[C:2]", "[1*][C:1]=[C:2][2*]", _PROTIC)
_CAGE = "[CH1:3]2-[C:4]~[C:5]-[CH1:6]1-[C:7]2"
NORBORNENE = Role("norbornene", f"[CH1:1]1=[CH1:2]-{_CAGE}", f"[1*][CH1:1]1-[CH1:2]([2*])-{_CAGE}", _PROTIC)
OPENED_NORBORNENE = Role("norbornene", NORBORNENE.group, f"[1*]=[CH1:1]1.[2*]=[CH1:2]-{_CAGE}", _PROTIC)
DICHLOROSILANE = Role("dichlorosilane", "Cl[Si:1]Cl", "[1*]O[Si:1][2*]", _PROTIC)
SILANE_LINKER = Role("dichlorosilane", "Cl[Si:1]Cl", "[1*][Si:1][2*]", _PROTIC)
DISILANOL = Role("disilanol", "[#6:3][Si:1][OH:2]", "[#6:3][Si:1][OH0:2][1*]", "[OH][Si][OH]")
EPOXIDE = Role("epoxide", "[CX4:1]1-[CX4:2]-[O:3]1", "[1*][CX4:1]-[CX4:2]-[O:3][2*]", _PROTIC)
_XYLENOL = "[c:2]1:[c;$(c[#6]):3]:[cH1:4]:{}:[cH1:6]:[c;$(c[#6]):7]:1"
PHENOL = Role(
    "2,6-disubstituted phenol", "[OH:1]" + _XYLENOL.format("[cH1:5]"), "[1*][OH0:1]" + _XYLENOL.format("[cH0:5]([2*])")
)
PHOSPHORANIMINE = Role(
    "phosphoranimine", "[CH3][Si]([CH3])([CH3])[N:1]=[P:2]O[CH2]C(F)(F)F", "[1*][N:1]=[P:2][2*]", _PROTIC
)
VINYL = Role("vinyl monomer", "[CH2:1]=[C;!$(C(F)F):2]", "[1*][CH2:1]-[C;!$(C(F)F):2][2*]", "C#C")
FLUOROVINYL = Role("fluoroalkene", "[C;$(C(F)~[F,O]):1]=[C:2]", "[1*][C;$(C(F)~[F,O]):1]-[C:2][2*]", _PROTIC)

FAMILIES: dict[str, tuple[Role, ...]] = {
    "PIM": (BISCATECHOL, TETRAFLUORIDE),
    "Troger's base": (ORTHO_DIAMINE, METHYLAL),
    "polyimide": (DIANHYDRIDE, IMIDE_DIAMINE),
    "polybenzoxazole": (AMINOPHENOL, AZOLE_DIACID),
    "polybenzimidazole": (TETRAAMINE, AZOLE_DIACID),
    "polycarbonate": (DIOL, PHOSGENE),
    "polyurethane": (DIOL, DIISOCYANATE),
    "polyamide": (DIAMINE, DIACID),
    "polyester": (DIOL, DIACID),
    "polysulfone": (BISPHENOL, SULFONE_DIHALIDE),
    "poly(aryl ether)": (BISPHENOL, DIFLUORIDE),
    "poly(phenylene oxide)": (PHENOL,),
    "polyacetylene": (ACETYLENE,),
    "polynorbornene (addition)": (NORBORNENE,),
    "polynorbornene (ROMP)": (OPENED_NORBORNENE,),
    "polysiloxane": (DICHLOROSILANE,),
    "poly(silarylene siloxane)": (DISILANOL, SILANE_LINKER),
    "polyether": (EPOXIDE,),
    "polyphosphazene": (PHOSPHORANIMINE,),
    "fluoropolymer": (FLUOROVINYL,),
    "vinyl": (VINYL,),
}
