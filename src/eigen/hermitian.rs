//! Eigenpairs of small Hermitian matrices, of which the upper triangle is read. Only arithmetic and square roots are
//! used, in a fixed order, so the bits are the same on every machine.

use super::small::{Number, Small, modulus};
use crate::Float;

/// Eigenvalues, and a vector for each in the columns.
pub(super) struct Spectrum {
    pub values: Vec<f64>,
    pub vectors: Small,
}

impl Spectrum {
    pub fn sorted_by(&self, key: &dyn Fn(f64) -> f64) -> Self {
        let mut order = Vec::from_iter(0..self.values.len());
        order.sort_by(|&a, &b| key(self.values[a]).total_cmp(&key(self.values[b])));
        let vectors = Small::from_fn(self.vectors.rows, order.len(), |row, col| self.vectors[(row, order[col])]);
        Self { values: order.iter().map(|&at| self.values[at]).collect(), vectors }
    }

    pub fn first_vectors(&self, count: usize) -> Small {
        self.vectors.block(0..self.vectors.rows, 0..count)
    }
}

fn whole(upper: &Small) -> Small {
    Small::from_fn(upper.cols, upper.cols, |row, col| match row.cmp(&col) {
        std::cmp::Ordering::Less => upper[(row, col)],
        std::cmp::Ordering::Equal => upper[(row, col)].re.into(),
        std::cmp::Ordering::Greater => upper[(col, row)].conj(),
    })
}

/// Two columns of a square matrix, the left one first.
fn two<W>(elements: &mut [W], size: usize, left: usize, right: usize) -> impl Iterator<Item = (&mut W, &mut W)> {
    let (before, after) = elements.split_at_mut(right * size);
    before[left * size..][..size].iter_mut().zip(&mut after[..size])
}

/// By Jacobi's rotations. That is quick if the matrix is almost diagonal, and keeps the digits of small values.
pub(super) fn by_rotations(upper: &Small) -> Spectrum {
    let (mut a, size) = (whole(upper), upper.cols);
    let mut vectors = Small::identity(size);
    for _ in 0..40 {
        let mut is_diagonal = true;
        for (p, q) in (0..size).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let (first, second, off) = (a[(p, p)].re, a[(q, q)].re, modulus(a[(p, q)]));
            if off <= (f64::EPSILON * first.abs().sqrt() * second.abs().sqrt()).max(1e-290) {
                continue;
            }
            let half = (second - first) / 2.0;
            let tangent = off / (half + modulus(Number::new(half, off)).copysign(half));
            let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
            let sine = a[(p, q)] / off * (tangent * cosine);
            for elements in [&mut a.elements, &mut vectors.elements] {
                for (x, y) in two(elements, size, p, q) {
                    (*x, *y) = (*x * cosine - *y * sine.conj(), *y * cosine + *x * sine);
                }
            }
            (0..size).for_each(|at| (a[(p, at)], a[(q, at)]) = (a[(at, p)].conj(), a[(at, q)].conj()));
            (a[(p, p)], a[(q, q)]) = ((first - tangent * off).into(), (second + tangent * off).into());
            (a[(p, q)], a[(q, p)], is_diagonal) = (Number::ZERO, Number::ZERO, false);
        }
        if is_diagonal {
            break;
        }
    }
    Spectrum { values: (0..size).map(|at| a[(at, at)].re).collect(), vectors }
}

/// By Householder's reflections and the implicit QR method.
pub(super) fn by_reflections(upper: &Small) -> Spectrum {
    let (Small { elements, .. }, size) = (whole(upper), upper.cols);
    let (values, elements) = if elements.iter().all(|element| element.im == 0.0) {
        let (values, vectors) = diagonalize(elements.iter().map(|element| element.re).collect(), size);
        (values, vectors.into_iter().map(Number::from).collect())
    } else {
        diagonalize(elements, size)
    };
    Spectrum { values, vectors: Small { rows: size, cols: size, elements } }
}

/// `x^H y`, in four lanes.
fn dot<W: Float>(x: &[W], y: &[W]) -> W {
    let ((x, x_rest), (y, y_rest), mut sums) = (x.as_chunks::<4>(), y.as_chunks::<4>(), [W::ZERO; 4]);
    x.iter().zip(y).for_each(|(x, y)| (0..4).for_each(|lane| sums[lane] += x[lane].conjugate() * y[lane]));
    x_rest.iter().zip(y_rest).fold((sums[0] + sums[1]) + (sums[2] + sums[3]), |sum, (x, y)| sum + x.conjugate() * *y)
}

fn times<W: Float<Real = f64>>(value: W, factor: f64) -> W {
    W::from_parts(value.parts().0 * factor, value.parts().1 * factor)
}

/// The diagonal of a real tridiagonal matrix, the entries beside it, and the basis in which `a` is that matrix.
fn tridiagonalize<W: Float<Real = f64>>(mut a: Vec<W>, size: usize) -> (Vec<f64>, Vec<f64>, Vec<W>) {
    let (mut diagonal, mut beside, mut phases) = (vec![0.0; size], vec![0.0; size], vec![W::ONE; size + 1]);
    // Each column is replaced, below the diagonal, by the `v` of a reflection `I - v v^H`.
    for col in 0..size {
        let (done, rest) = a.split_at_mut((col + 1) * size);
        diagonal[col] = done[col * size + col].parts().0;
        let v = &mut done[col * size + col + 1..];
        let norm = dot(v, v).parts().0.sqrt();
        if norm < 1e-140 {
            v.fill(W::ZERO);
            continue;
        }
        let first = modulus(v[0].convert());
        let phase = if first > 1e-290 { times(v[0], 1.0 / first) } else { W::ONE };
        (beside[col], phases[col + 1]) = (norm, -phases[col] * phase);
        v[0] += times(phase, norm);
        let scale = 1.0 / (norm * (norm + first)).sqrt();
        v.iter_mut().for_each(|v| *v = times(*v, scale));
        let mut w = Vec::from_iter(rest.chunks(size).map(|column| dot(&column[col + 1..], v)));
        let half = dot(v, &w).parts().0 / 2.0;
        w.iter_mut().zip(&*v).for_each(|(w, &v)| *w -= times(v, half));
        for (at, column) in rest.chunks_mut(size).enumerate() {
            let (own_v, own_w) = (v[at].conjugate(), w[at].conjugate());
            column[col + 1..].iter_mut().zip(v.iter().zip(&w)).for_each(|(a, (&v, &w))| *a -= v * own_w + w * own_v);
        }
    }
    let mut basis = vec![W::ZERO; size * size];
    for (col, column) in basis.chunks_mut(size.max(1)).enumerate() {
        column[col] = phases[col];
        for at in (0..col).rev() {
            let (v, part) = (&a[at * size..][at + 1..size], &mut column[at + 1..]);
            let overlap = dot(v, part);
            part.iter_mut().zip(v).for_each(|(element, &v)| *element -= v * overlap);
        }
    }
    (diagonal, beside, basis)
}

fn diagonalize<W: Float<Real = f64>>(a: Vec<W>, size: usize) -> (Vec<f64>, Vec<W>) {
    let (mut d, mut e, mut vectors) = tridiagonalize(a, size);
    let negligible = f64::EPSILON / 4.0 * d.iter().chain(&e).fold(0.0, |most: f64, each| most.max(each.abs()));
    let mut last = size.saturating_sub(1);
    for _ in 0..40 * size {
        while last > 0 && e[last - 1].abs() <= negligible {
            last -= 1;
        }
        if last == 0 {
            break;
        }
        let first = (0..last).rfind(|&at| e[at].abs() <= negligible).map_or(0, |at| at + 1);
        // Wilkinson's shift. Each rotation moves the bulge down by one.
        let (half, off) = ((d[last - 1] - d[last]) / 2.0, e[last - 1]);
        let shift = d[last] - off * (off / (half + modulus(Number::new(half, off)).copysign(half)));
        let (mut x, mut bulge) = (d[first] - shift, e[first]);
        for at in first..last {
            let length = modulus(Number::new(x, bulge));
            let (c, s) = if length > 0.0 { (x / length, bulge / length) } else { (1.0, 0.0) };
            if at > first {
                e[at - 1] = length;
            }
            let turned = s * (d[at + 1] - d[at]) + 2.0 * c * e[at];
            (d[at], d[at + 1], e[at]) = (d[at] + s * turned, d[at + 1] - s * turned, c * turned - e[at]);
            if at + 1 < last {
                (x, bulge, e[at + 1]) = (e[at], s * e[at + 1], c * e[at + 1]);
            }
            for (x, y) in two(&mut vectors, size, at, at + 1) {
                (*x, *y) = (times(*x, c) + times(*y, s), times(*y, c) - times(*x, s));
            }
        }
    }
    (d, vectors)
}
