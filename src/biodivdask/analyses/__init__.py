"""One folder for each analysis. `listed` names them all."""
