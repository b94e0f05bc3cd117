"""Side groups that are common in membrane polymers, as SMILES that start at the attached atom.

Their rings are numbered from 7, so that they can be pasted into a monomer.
"""

ALKYL = ("C", "CC", "CCC", "C(C)C", "CCCC", "CC(C)C")

# Groups that sit on an aromatic ring without taking part in a polymerisation.
ON_RINGS = ("C", "CC", "C(C)C", "C(C)(C)C", "C(F)(F)F", "F", "Cl", "Br", "OC", "C#N", "[Si](C)(C)C", "c7ccccc7")

PENDANT = (
    *ALKYL,
    *"""
    C(C)(C)C C(C)CC CCCCC CC(C)(C)C CCC(C)C CCCCCC CCCCCCCC CC(CC)CCCC CCCCCCCCCC CCCCCCCCCCCC
    C7CCCC7 C7CCCCC7 CC7CCCCC7 C7CCC(CC7)C(C)(C)C C7CC8CCC7C8 C7CC8CCC7(C)C8(C)C C78CC9CC(C7)CC(C9)C8
    C(F)(F)F CC(F)(F)F CCC(F)(F)F C(C(F)(F)F)C(F)(F)F CC(F)(F)C(F)F CC(F)(F)C(F)(F)F C(F)(F)C(F)(F)C(F)(F)F
    CCC(F)(F)C(F)(F)C(F)(F)C(F)(F)F CCCl CCCCl CCC#N CCCC#N
    COC CCOC CCOCC CCOCCOC CCOCCOCCOC CCCOCCOC CCCOCCOCCOC CC7CCCO7 CC7COC(C)(C)O7 CC7COC(=O)O7
    CCOC(C)=O CCCOC(C)=O CCC(=O)OC CCSC CCS(C)(=O)=O CCN(C)C CCN7CCOCC7 CCCn7ccnc7
    C[Si](C)(C)C CC[Si](C)(C)C CCC[Si](C)(C)O[Si](C)(C)C CCC[Si](O[Si](C)(C)C)(O[Si](C)(C)C)O[Si](C)(C)C
    c7ccccc7 Cc7ccccc7 CCc7ccccc7 CCOc7ccccc7 c7ccc(C)cc7 c7cccc(C)c7 c7cc(C)cc(C)c7 c7c(C)cc(C)cc7C
    c7ccc(cc7)C(C)(C)C c7cc(cc(c7)C(C)(C)C)C(C)(C)C c7ccc(F)cc7 c7ccc(Cl)cc7 c7ccc(Br)cc7 c7ccc(OC)cc7
    c7ccc(C#N)cc7 c7ccc(cc7)C(F)(F)F c7cc(cc(c7)C(F)(F)F)C(F)(F)F c7ccc(cc7)[Si](C)(C)C c7ccc(cc7)Oc7ccccc7
    c7ccc(cc7)-c7ccccc7 c7ccc8ccccc8c7 c7cccc8ccccc78 c7ccc8c(c7)C(C)(C)c7ccccc87 c7cccnc7 c7cccs7
    """.split(),  # noqa: SIM905 - far easier to read than 80 quoted strings
)
