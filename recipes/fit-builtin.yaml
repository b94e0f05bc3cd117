# The built-in predictor: polyrl fit --config fit-builtin
tables: [builtin]
model: ensemble
