// The remedies that are passes over LLVM IR. The table in remedies.cpp says where each runs, and
// its file says why.
#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace backend {

// launch_bounds.cpp
void hideBlockShape(llvm::Function &function);
void restoreBlockShape(llvm::Function &function);
void guardMaskedThreadIds(llvm::Function &function);

// structurize.cpp
void joinLatches(llvm::Function &function);
void structurizeWithoutHoisting(llvm::Function &function);

// scalar_loads.cpp
void keepLoadsOffScalarCache(llvm::Function &function);
void keepMovingLoadsOffScalarCache(llvm::Function &function);

// float_sums.cpp
void disguiseFloatAdds(llvm::Function &function);
void revealFloatAdds(llvm::Function &function);

// float_folds.cpp
void keepSelectsOfZeros(llvm::Function &function);
void hideFractions(llvm::Function &function);

// flat_loads.cpp
void makeAtomicFlatLoadsDivergent(llvm::Function &function);

// register_arrays.cpp
void hideLocalLoads(llvm::Function &function);
void zeroFrozenValues(llvm::Function &function);
void clampVectorIndices(llvm::Function &function);

// integer_folds.cpp
void hideExtendedIndices(llvm::Function &function);
void forgetSameSigns(llvm::Function &function);
void letExtendedDifferencesWrap(llvm::Function &function);

} // namespace backend
