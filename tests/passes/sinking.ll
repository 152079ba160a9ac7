; An address goes into the arm that uses it. A sum stays with the loads of its terms.
; RUN: gfx942 sinking
; HAS: %sum = add i32 %a, %b
; HAS: arm:
; HAS: %at = getelementptr
; HAS: join:
; HAS: %twice = shl i32 %c, 1
define amdgpu_kernel void @k(ptr addrspace(1) %out, i1 %p) {
  %a = load volatile i32, ptr addrspace(1) %out
  %b = load volatile i32, ptr addrspace(1) %out
  %c = load volatile i32, ptr addrspace(1) %out
  %i = load volatile i32, ptr addrspace(1) %out
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %i
  %twice = shl i32 %c, 1
  %sum = add i32 %a, %b
  br i1 %p, label %arm, label %join
arm:
  store volatile i32 0, ptr addrspace(1) %at
  br label %join
join:
  store volatile i32 %sum, ptr addrspace(1) %out
  store volatile i32 %twice, ptr addrspace(1) %out
  ret void
}
