// Traces spheres with shadows and one reflection. A local stack walks the tree of bounding boxes.
#include "portable.h"

struct Vec {
    float x, y, z;
};

INLINE Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
INLINE Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
INLINE Vec operator*(float s, Vec a) { return {s * a.x, s * a.y, s * a.z}; }
INLINE float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
INLINE Vec unit(Vec a) { return rsqrtf(dot(a, a)) * a; }

struct Ray {
    Vec origin, direction;
};

struct Sphere {
    Vec centre;
    float radius;
    Vec colour;
    float mirror;
};

// A child below zero is the sphere ~child.
struct Node {
    Vec low, high;
    int children[2];
};

struct Scene {
    const Node* nodes;
    const Sphere* spheres;
    Vec eye, light;
};

struct Hit {
    int sphere;
    float distance;
};

constexpr int NOTHING = -1, STACK = 40, BOUNCES = 2;
constexpr float FAR = 1e30f;

__device__ bool crosses(const Node& node, const Ray& ray, Vec inverse, float limit) {
    Vec a = (node.low - ray.origin) * inverse, b = (node.high - ray.origin) * inverse;
    float enter = fmaxf(fmaxf(fminf(a.x, b.x), fminf(a.y, b.y)), fminf(a.z, b.z));
    float leave = fminf(fminf(fmaxf(a.x, b.x), fmaxf(a.y, b.y)), fmaxf(a.z, b.z));
    return fmaxf(enter, 0) <= fminf(leave, limit);
}

__device__ float distance_to(const Sphere& sphere, const Ray& ray) {
    Vec to_centre = sphere.centre - ray.origin;
    float along = dot(to_centre, ray.direction);
    Vec across = to_centre - along * ray.direction;
    float inside = sphere.radius * sphere.radius - dot(across, across);
    return along > 0 && inside > 0 ? along - sqrtf(inside) : FAR;
}

__device__ Hit nearest(const Scene& scene, Ray ray, int except) {
    Vec inverse = {1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z};
    Hit hit = {NOTHING, FAR};
    int stack[STACK], depth = 0;
    stack[depth++] = 0;
    while (depth > 0) {
        const Node& node = scene.nodes[stack[--depth]];
        if (!crosses(node, ray, inverse, hit.distance)) continue;
        for (int child : node.children) {
            if (child >= 0) {
                stack[depth++] = child;
            } else if (~child != except) {
                float distance = distance_to(scene.spheres[~child], ray);
                if (distance < hit.distance) hit = {~child, distance};
            }
        }
    }
    return hit;
}

KERNEL __launch_bounds__(128)
    raytrace(Scene scene, int width, int height, Vec* image, short* first_hits) {
    int x = global_thread(), y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    Ray ray = {scene.eye, unit({x + 0.5f - width / 2, y + 0.5f - height / 2, 1.5f * width})};
    Vec colour = {0, 0, 0};
    float weight = 1;
    int left = NOTHING;
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        Hit hit = nearest(scene, ray, left);
        if (bounce == 0) first_hits[y * width + x] = hit.sphere;
        if (hit.sphere == NOTHING) {
            colour = colour + weight * (0.6f + 0.4f * ray.direction.y) * Vec{0.5f, 0.7f, 1.0f};
            break;
        }
        Sphere sphere = scene.spheres[hit.sphere];
        Vec point = ray.origin + hit.distance * ray.direction;
        Vec normal = unit(point - sphere.centre);
        float lit = fmaxf(dot(normal, scene.light), 0);
        if (lit > 0 && nearest(scene, {point, scene.light}, hit.sphere).sphere != NOTHING) lit = 0;
        colour = colour + weight * (1 - sphere.mirror) * (0.1f + 0.9f * lit) * sphere.colour;
        weight *= sphere.mirror;
        ray = {point, ray.direction - 2 * dot(ray.direction, normal) * normal};
        left = hit.sphere;
    }
    image[y * width + x] = colour;
}
