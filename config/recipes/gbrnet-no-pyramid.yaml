# GBRNet without the pooling pyramid.
base: gbrnet
network: {pooling_pyramid: false}
