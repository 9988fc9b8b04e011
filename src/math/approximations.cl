// Written by scripts/fit-approximations.py. Errors are relative, before the coefficients are rounded.
#if F64

// (exp(x) - 1 - x) / x^2, from -0.3467 to 0.3467, within 2e-16.
PORTABLE real exp_remainder(real x) {
  real above = literal(2.5068784138411181e-08);
  above = fma(above, x, literal(2.7620077312388306e-07));
  above = fma(above, x, literal(2.7557353906740065e-06));
  above = fma(above, x, literal(2.4801521332695735e-05));
  above = fma(above, x, literal(1.9841269786051164e-04));
  above = fma(above, x, literal(1.3888888917178636e-03));
  above = fma(above, x, literal(8.3333333333557580e-03));
  above = fma(above, x, literal(4.1666666666624233e-02));
  above = fma(above, x, literal(1.6666666666666644e-01));
  above = fma(above, x, literal(5.0000000000000011e-01));
  return above;
}

// (2 atanh(s) - 2 s) / s^3, where x = s^2, from 0 to 0.02944, within 4e-16.
PORTABLE real log_remainder(real x) {
  real above = literal(1.4616986386935282e-01);
  above = fma(above, x, literal(1.5331675164041814e-01));
  above = fma(above, x, literal(1.8182890631095225e-01));
  above = fma(above, x, literal(2.2222211112302787e-01));
  above = fma(above, x, literal(2.8571428626127232e-01));
  above = fma(above, x, literal(3.9999999999899133e-01));
  above = fma(above, x, literal(6.6666666666666696e-01));
  return above;
}

// exp(x^2 / 2) Phi(-x), from 0 to 37.4, within 5e-17.
PORTABLE real scaled_normal_tail(real x) {
  real above = literal(1.3711101906361982e-06);
  above = fma(above, x, literal(3.6925363437080381e-05));
  above = fma(above, x, literal(4.8678663779731053e-04));
  above = fma(above, x, literal(4.0641425496188953e-03));
  above = fma(above, x, literal(2.3503640230592308e-02));
  above = fma(above, x, literal(9.7309704741693454e-02));
  above = fma(above, x, literal(2.8846271024136694e-01));
  above = fma(above, x, literal(5.9282582561396702e-01));
  above = fma(above, x, literal(7.7402960589823988e-01));
  above = fma(above, x, literal(5.0000000000000000e-01));
  real below = literal(3.4368635714952218e-06);
  below = fma(below, x, literal(9.2558160040013065e-05));
  below = fma(below, x, literal(1.2236300138065833e-03));
  below = fma(below, x, literal(1.0279852774907304e-02));
  below = fma(below, x, literal(6.0128209036910074e-02));
  below = fma(below, x, literal(2.5392142321849798e-01));
  below = fma(below, x, literal(7.7957791265747822e-01));
  below = fma(below, x, literal(1.7104601115503171e+00));
  below = fma(below, x, literal(2.5574439678968650e+00));
  below = fma(below, x, literal(2.3459437725993362e+00));
  below = fma(below, x, literal(1.0000000000000000e+00));
  return quotient(above, below);
}

// The normal quantile of p over 2 p - 1, where x = -log(4 p (1 - p)), from 0 to 8, within 4e-17.
PORTABLE real quantile_ratio(real x) {
  real above = literal(5.5332984584891594e-10);
  above = fma(above, x, literal(3.8375699779001285e-08));
  above = fma(above, x, literal(1.1998088413443358e-06));
  above = fma(above, x, literal(2.2549306610801531e-05));
  above = fma(above, x, literal(2.9277905065409708e-04));
  above = fma(above, x, literal(2.8214516362969426e-03));
  above = fma(above, x, literal(2.0753039065928378e-02));
  above = fma(above, x, literal(1.1347248460077430e-01));
  above = fma(above, x, literal(4.3956705792282919e-01));
  above = fma(above, x, literal(1.2533141373155001e+00));
  real below = literal(1.1532346046506807e-11);
  below = fma(below, x, literal(4.6258226706627890e-09));
  below = fma(below, x, literal(1.3342804640851068e-07));
  below = fma(below, x, literal(4.9018873846889846e-06));
  below = fma(below, x, literal(4.6266457530342382e-05));
  below = fma(below, x, literal(9.1843834860610334e-04));
  below = fma(below, x, literal(3.8383257856622055e-03));
  below = fma(below, x, literal(5.4225558042545398e-02));
  below = fma(below, x, literal(8.8924381155009988e-02));
  below = fma(below, x, literal(1.0000000000000000e+00));
  return quotient(above, below);
}

// The same, of the square root of that x less 2.75, from 0.07 to 3.25, within 5e-18.
PORTABLE real tail_quantile_ratio(real x) {
  real above = literal(3.1562609481988469e-04);
  above = fma(above, x, literal(4.5817319626137703e-03));
  above = fma(above, x, literal(2.6583106057289554e-02));
  above = fma(above, x, literal(1.0590549776503595e-01));
  above = fma(above, x, literal(3.4376316639668558e-01));
  above = fma(above, x, literal(9.2075834821022418e-01));
  above = fma(above, x, literal(2.0635856443183758e+00));
  above = fma(above, x, literal(3.8797737287870149e+00));
  above = fma(above, x, literal(5.9629568205279666e+00));
  above = fma(above, x, literal(7.3247546236078982e+00));
  above = fma(above, x, literal(6.4388126628555877e+00));
  above = fma(above, x, literal(3.6533291395162037e+00));
  real below = literal(2.2312594059305460e-04);
  below = fma(below, x, literal(2.6306667574083633e-03));
  below = fma(below, x, literal(1.1914021162197044e-02));
  below = fma(below, x, literal(4.3672423332327681e-02));
  below = fma(below, x, literal(1.2939644629826685e-01));
  below = fma(below, x, literal(3.1368970988959788e-01));
  below = fma(below, x, literal(6.4619113079468760e-01));
  below = fma(below, x, literal(1.0635503620310667e+00));
  below = fma(below, x, literal(1.4674860200281861e+00));
  below = fma(below, x, literal(1.3772503904920423e+00));
  below = fma(below, x, literal(1.0000000000000000e+00));
  return quotient(above, below);
}

// The same, of the square root less 6, from 0 to 20.7, within 1e-17.
PORTABLE real far_quantile_ratio(real x) {
  real above = literal(9.7293464629464209e-08);
  above = fma(above, x, literal(1.4870408232123116e-05));
  above = fma(above, x, literal(7.7056890066209635e-04));
  above = fma(above, x, literal(1.8622698432481519e-02));
  above = fma(above, x, literal(2.3664046402316835e-01));
  above = fma(above, x, literal(1.6317186521240348e+00));
  above = fma(above, x, literal(5.7870361258942351e+00));
  above = fma(above, x, literal(8.2871686424971429e+00));
  real below = literal(6.5147997010476171e-16);
  below = fma(below, x, literal(6.8796523066193250e-08));
  below = fma(below, x, literal(1.0102334442700429e-05));
  below = fma(below, x, literal(4.8445474423157187e-04));
  below = fma(below, x, literal(1.0281901796858535e-02));
  below = fma(below, x, literal(1.0634917802098341e-01));
  below = fma(below, x, literal(5.2602270541779939e-01));
  below = fma(below, x, literal(1.0000000000000000e+00));
  return quotient(above, below);
}

#else

// (exp(x) - 1 - x) / x^2, from -0.3467 to 0.3467, within 1e-07.
PORTABLE real exp_remainder(real x) {
  real above = literal(1.39017496e-03);
  above = fma(above, x, literal(8.36316030e-03));
  above = fma(above, x, literal(4.16668467e-02));
  above = fma(above, x, literal(1.66665778e-01));
  above = fma(above, x, literal(5.00000000e-01));
  return above;
}

// (2 atanh(s) - 2 s) / s^3, where x = s^2, from 0 to 0.02944, within 3e-07.
PORTABLE real log_remainder(real x) {
  real above = literal(2.95805842e-01);
  above = fma(above, x, literal(3.99887621e-01));
  above = fma(above, x, literal(6.66666865e-01));
  return above;
}

// exp(x^2 / 2) Phi(-x), from 0 to 12.5, within 4e-09.
PORTABLE real scaled_normal_tail(real x) {
  real above = literal(3.94883472e-03);
  above = fma(above, x, literal(3.94987427e-02));
  above = fma(above, x, literal(1.79858178e-01));
  above = fma(above, x, literal(4.33715582e-01));
  above = fma(above, x, literal(5.00000000e-01));
  real below = literal(9.89809725e-03);
  below = fma(below, x, literal(9.90168080e-02));
  below = fma(below, x, literal(4.60557938e-01));
  below = fma(below, x, literal(1.18844259e+00));
  below = fma(below, x, literal(1.66531610e+00));
  below = fma(below, x, literal(1.00000000e+00));
  return quotient(above, below);
}

// The normal quantile of p over 2 p - 1, where x = -log(4 p (1 - p)), from 0 to 8, within 4e-09.
PORTABLE real quantile_ratio(real x) {
  real above = literal(1.28507018e-05);
  above = fma(above, x, literal(6.24820765e-04));
  above = fma(above, x, literal(8.83024745e-03));
  above = fma(above, x, literal(7.41127357e-02));
  above = fma(above, x, literal(4.10640687e-01));
  above = fma(above, x, literal(1.25331414e+00));
  real below = literal(1.06408035e-04);
  below = fma(below, x, literal(1.26803701e-03));
  below = fma(below, x, literal(2.88624018e-02));
  below = fma(below, x, literal(6.58446327e-02));
  below = fma(below, x, literal(1.00000000e+00));
  return quotient(above, below);
}

// The same, of the square root of that x less 2.75, from 0.07 to 1.1, within 1e-08.
PORTABLE real tail_quantile_ratio(real x) {
  real above = literal(1.11872458e-03);
  above = fma(above, x, literal(-5.90498326e-03));
  above = fma(above, x, literal(1.41594028e-02));
  above = fma(above, x, literal(-2.16414761e-02));
  above = fma(above, x, literal(2.51461659e-02));
  above = fma(above, x, literal(1.40729117e+00));
  above = fma(above, x, literal(3.65332794e+00));
  return above;
}

#endif
